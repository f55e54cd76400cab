#include "launcher/outbox.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

namespace chorus::launcher {
namespace {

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
    if (parcels_.empty() || parcels_.back().descriptor != descriptor || parcels_.back().bytes.size() > 64 * KiB) {
        parcels_.push_back({descriptor});
    }
    parcels_.back().bytes += bytes;
    waiting_ += std::ssize(bytes);
}

void Outbox::prepare(Loop& loop) {
    if (!empty()) loop.when_writable(parcels_.front().descriptor, [this] { send(); });
}

void Outbox::send() {
    for (; !parcels_.empty(); parcels_.pop_front()) {
        auto& [descriptor, bytes, sent] = parcels_.front();
        const std::size_t most = safe_size(descriptor);
        while (sent < bytes.size()) {
            if (!is_writable(descriptor)) return;
            std::string_view piece = std::string_view(bytes).substr(sent, most);
            // Another writer to the same pipe can then only come between lines.
            if (const auto last = piece.rfind('\n'); piece.size() == most && last != std::string_view::npos) {
                piece = piece.substr(0, last + 1);
            }
            ssize_t written = write(descriptor, piece.data(), piece.size());
            if (written < 0) {
                if (errno == EAGAIN || errno == EINTR) return;
                if (error_ == 0) error_ = errno;
                written = static_cast<ssize_t>(bytes.size() - sent);
            }
            sent += written;
            waiting_ -= written;
        }
    }
}

}  // namespace chorus::launcher
