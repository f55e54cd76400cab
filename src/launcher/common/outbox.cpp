#include "launcher/common/outbox.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

namespace chorus::launcher {
namespace {

constexpr std::size_t chunk_size = 64 * KiB;

/// How much a writable descriptor takes without blocking. We cannot set O_NONBLOCK on one that others share.
std::size_t safe_size(int descriptor) {
    struct stat file{};
    fstat(descriptor, &file);
    return S_ISREG(file.st_mode) || (fcntl(descriptor, F_GETFL) & O_NONBLOCK) != 0 ? SIZE_MAX : PIPE_BUF;
}

bool is_writable(int descriptor) {
    pollfd query{descriptor, POLLOUT, 0};
    return poll(&query, 1, 0) > 0;
}

}  // namespace

void Outbox::add(int descriptor, std::string_view bytes) {
    if (bytes.empty()) return;
    if (empty()) loop_.remind(watch_on(descriptor));
    if (chunks_.empty() || chunks_.back().descriptor != descriptor || chunks_.back().shared ||
        chunks_.back().own.size() > chunk_size) {
        chunks_.push_back({descriptor});
    }
    chunks_.back().own += bytes;
    waiting_ += std::ssize(bytes);
}

void Outbox::add(int descriptor, std::shared_ptr<const std::string> bytes) {
    if (bytes->size() <= chunk_size) return add(descriptor, *bytes);
    if (empty()) loop_.remind(watch_on(descriptor));
    waiting_ += std::ssize(*bytes);
    chunks_.push_back({descriptor, std::move(bytes)});
}

Watch& Outbox::watch_on(int descriptor) {
    if (!watch_ || **watch_ != descriptor) {
        watch_.emplace(loop_, descriptor, EPOLLOUT, [this](std::uint32_t /*events*/) {
            send();
            return true;
        });
    }
    return *watch_;
}

void Outbox::send() {
    for (; !chunks_.empty(); chunks_.pop_front()) {
        if (!send(chunks_.front())) return watch_on(chunks_.front().descriptor).resume();
    }
    watch_->pause();
}

/// False if the reader has no room for all of it.
bool Outbox::send(Chunk& chunk) {
    auto& [descriptor, shared, own, sent] = chunk;
    const std::string_view bytes = shared ? *shared : own;
    const std::size_t most = safe_size(descriptor);
    while (sent < bytes.size()) {
        if (!is_writable(descriptor)) return false;
        std::string_view piece = bytes.substr(sent, most);
        // Another writer to the same pipe can then only come between lines.
        if (const auto last = piece.rfind('\n'); piece.size() == most && last != std::string_view::npos) {
            piece = piece.substr(0, last + 1);
        }
        ssize_t written = write(descriptor, piece.data(), piece.size());
        if (written < 0) {
            if (errno == EAGAIN || errno == EINTR) return false;
            if (error_ == 0) error_ = errno;
            written = static_cast<ssize_t>(bytes.size() - sent);
        }
        sent += written;
        waiting_ -= written;
    }
    return true;
}

}  // namespace chorus::launcher
