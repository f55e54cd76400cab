#include "launcher/host/line_reader.hpp"

#include "launcher/processes/child.hpp"

namespace chorus::launcher {
namespace {

/// An unfinished line may be a prompt or a progress bar, so it is not held for longer than this.
constexpr Nanoseconds patience = 250 * millisecond;
constexpr std::size_t longest_line = MiB;

/// Enough to empty the largest pipe that a rank can ask for, but not to be kept busy by its children.
constexpr int reads_to_drain = 17;

}  // namespace

LineReader::LineReader(EventLoop& loop, Descriptor pipe, Rank rank, int stream, const Host::Listener& listener)
    : loop_(loop), rank_(rank), stream_(stream), listener_(listener) {
    if (!pipe) return;
    pipe_.emplace(loop, std::move(pipe), EPOLLIN, [this](std::uint32_t /*events*/) {
        const bool got_bytes = read();
        time_unfinished_line();
        return got_bytes;
    });
}

void LineReader::hold(bool held) {
    held_ = held;
    if (!pipe_) return;
    if (held) {
        pipe_->pause();
    } else {
        pipe_->resume();
    }
    time_unfinished_line();
}

void LineReader::time_unfinished_line() {
    if (held_ || unfinished_.empty()) return patience_ends_.cancel();
    loop_.set(patience_ends_, unfinished_since_ + patience, [this] {
        for (int i = 0; i < reads_to_drain && read(); ++i) {}
        if (now() >= unfinished_since_ + patience) pass_on(unfinished_.size());
        time_unfinished_line();
    });
}

void LineReader::drain() {
    for (int i = 0; i < reads_to_drain && read(); ++i) {}
    pass_on(unfinished_.size());
    patience_ends_.cancel();
}

bool LineReader::read() {
    if (!pipe_) return false;
    const std::size_t held = unfinished_.size();
    const std::optional<Count> size = read_some(**pipe_, unfinished_);
    if (!size) pipe_.reset();
    const std::size_t last_newline = std::string_view(unfinished_).substr(held).rfind('\n');
    if (last_newline != std::string::npos) pass_on(held + last_newline + 1);
    if (!size || unfinished_.size() > longest_line) pass_on(unfinished_.size());
    if (held == 0 || last_newline != std::string::npos) unfinished_since_ = now();
    return size > 0;
}

void LineReader::pass_on(std::size_t size) {
    if (size == 0) return;
    listener_(Output{rank_, stream_, unfinished_.substr(0, size)});
    unfinished_.erase(0, size);
}

}  // namespace chorus::launcher
