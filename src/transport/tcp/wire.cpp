#include "transport/tcp/wire.hpp"

#include <sys/socket.h>

#include "base/error.hpp"

namespace chorus {
namespace {

constexpr Count header_size = sizeof(WireHeader);

/// A read goes this far past the frame in hand: enough for many short ones, and little to copy of bulk data.
constexpr Count read_ahead = header_size + 8 * KiB + 1;
constexpr Count buffer_size = header_size + longest_whole_payload + 1 + read_ahead;

constexpr std::byte seal{1};
constexpr std::array<std::byte, longest_whole_payload> padding{};

WireHeader header_for(const Frame& frame, const Buffer& payload) {
    return {frame.first, frame.second, frame.token, static_cast<std::uint32_t>(payload.size()), frame.kind, 0};
}

iovec stretch(const std::byte* start, Count size) {
    return {const_cast<std::byte*>(start), static_cast<std::size_t>(size)};
}

}  // namespace

bool FrameWriter::send(int socket, const Frame& frame, const Buffer& payload) {
    const Written written = start(socket, header_for(frame, payload), payload);
    if (written != Written::part) return written == Written::all;
    // Withdraws the frame: a zero takes the place of its seal, and zeroes that of the caller's payload.
    if (rest_[2].iov_len == 0) {
        static_cast<std::byte*>(rest_[0].iov_base)[rest_[0].iov_len - 1] = std::byte{0};
    } else {
        rest_[1].iov_base = rest_[2].iov_base = const_cast<std::byte*>(padding.data());
    }
    return false;
}

Link::ZeroCopy FrameWriter::send_zero_copy(int socket, const Frame& frame, const Buffer& payload) {
    WireHeader header = header_for(frame, payload);
    header.is_certain = payload.size() > read_ahead ? 1 : 0;
    const Written written = start(socket, header, payload);
    if (written != Written::part) return written == Written::all ? Link::ZeroCopy::sent : Link::ZeroCopy::refused;
    holds_payload_ = true;
    return Link::ZeroCopy::under_way;
}

bool FrameWriter::send_close(int socket) {
    // One that is finished late is said again, which does no harm.
    return start(socket, {.is_close = 1, .wants_acknowledgement = 1}, {}) == Written::all;
}

FrameWriter::Written FrameWriter::start(int socket, WireHeader header, const Buffer& payload) {
    if (stalled_) return Written::nothing;
    header.wants_acknowledgement |= wants_acknowledgement ? 1 : 0;
    store(head_.data(), header);
    if (payload.size() <= short_payload) {
        payload.pack(&head_[header_size]);
        head_[header_size + payload.size()] = seal;
        rest_ = {stretch(head_.data(), header_size + payload.size() + 1)};
    } else {
        if (!payload.contiguous()) payload.pack((packed_ = Scratch(payload.size())).data());
        rest_ = {stretch(head_.data(), header_size),
                 stretch(payload.contiguous() ? payload.data() : packed_.data(), payload.size()),
                 stretch(&seal, header.is_certain != 0 ? 0 : 1)};
    }
    if (write_rest(socket) > 0) return stalled_ ? Written::part : Written::all;
    rest_ = {};
    packed_ = {};
    return Written::nothing;
}

void FrameWriter::resume(int socket) {
    stalled_ = false;
    if (left() > 0) write_rest(socket);
    holds_payload_ &= stalled_;
}

void FrameWriter::copy_payload() {
    iovec& payload = rest_[1];
    if (!holds_payload_ || payload.iov_len == 0 || packed_.size() > 0) return;
    packed_ = Scratch(payload.iov_len);
    payload.iov_base = std::memcpy(packed_.data(), payload.iov_base, payload.iov_len);
}

Count FrameWriter::left() const { return static_cast<Count>(rest_[0].iov_len + rest_[1].iov_len + rest_[2].iov_len); }

Count FrameWriter::write_rest(int socket) {
    constexpr int flags = MSG_DONTWAIT | MSG_NOSIGNAL;
    const Count wanted = left();
    const msghdr message{.msg_iov = rest_.data(), .msg_iovlen = rest_.size()};
    Count written = wanted == static_cast<Count>(rest_[0].iov_len) ? ::send(socket, rest_[0].iov_base, wanted, flags)
                                                                   : sendmsg(socket, &message, flags);
    if (written < 0) {
        const bool full = errno == EAGAIN || errno == EINTR || errno == ENOBUFS || errno == ENOMEM;
        if (errno == EFAULT) fail(Err::buffer, "the buffer of a message that is being sent is not in readable memory");
        if (!full && error_ == 0) error_ = errno;
        written = full ? 0 : wanted;
    }
    std::size_t to_drop = written;
    for (iovec& part : rest_) {
        const std::size_t dropped = std::min(to_drop, part.iov_len);
        part = {displace(part.iov_base, static_cast<Aint>(dropped)), part.iov_len - dropped};
        to_drop -= dropped;
    }
    stalled_ = written < wanted;
    if (!stalled_) packed_ = {};
    return written;
}

std::span<iovec> FrameReader::space() {
    if (buffer_.size() == 0) buffer_ = spare_.size() > 0 ? std::move(spare_) : Scratch(buffer_size);
    // What is left over is less than one frame, and is moved only once: reads stop short of the buffer's end.
    if (begin_ > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);

    std::byte* place = bulk_.size > 0 ? user_.place_for(bulk_) : nullptr;
    const Count wanted = bulk_.size > 0 && place == nullptr ? longest_whole_payload : std::max(wanted_, end_);
    space_ = {stretch(place, place != nullptr ? bulk_.size : 0),
              stretch(buffer_.data() + end_, wanted + read_ahead - end_)};
    return std::span(space_).subspan(place != nullptr ? 0 : 1);
}

void FrameReader::take(Count size) {
    const Count placed = std::min(size, static_cast<Count>(space_[0].iov_len));
    if (placed > 0) deliver_bulk(static_cast<std::byte*>(space_[0].iov_base), placed);
    end_ += size - placed;
    while (begin_ < end_ && parse()) {}
    if (begin_ < end_) return;
    begin_ = end_ = 0;
    spare_ = std::move(buffer_);
}

bool FrameReader::parse() {
    const std::byte* next = buffer_.data() + begin_;
    const Count available = end_ - begin_;
    if (bulk_.size > 0) {
        const Count size = std::min(available, bulk_.size);
        begin_ += size;
        deliver_bulk(next, size);
        return true;
    }
    if (available < header_size) return false;
    const auto header = load<WireHeader>(next);
    const Arrival arrival{
        {header.kind, header.token, header.first, header.second}, from_, next + header_size, header.size};
    received_close_ = false;
    owes_acknowledgement_ |= header.wants_acknowledgement != 0;
    if (arrival.size > longest_bulk_payload) fail(Err::other, "it sent a frame of {} bytes", arrival.size);
    const bool is_certain = header.is_certain != 0;
    const bool saves_a_copy = is_certain && arrival.size - available > read_ahead;
    if (arrival.size > longest_whole_payload || (saves_a_copy && user_.takes_as_bulk(arrival.frame))) {
        bulk_ = {user_.begin_bulk(arrival), from_, nullptr, arrival.size};
        begin_ += header_size;
        return true;
    }
    wanted_ = header_size + arrival.size + (is_certain ? 0 : 1);
    if (available < wanted_) return false;
    begin_ += std::exchange(wanted_, 0);
    received_close_ = header.is_close != 0;
    if (!received_close_ && (is_certain || arrival.payload[arrival.size] == seal)) user_.deliver(arrival);
    return true;
}

void FrameReader::deliver_bulk(const std::byte* piece, Count size) {
    user_.deliver({bulk_.frame, from_, piece, size});
    bulk_.frame.first += size;
    bulk_.size -= size;
}

}  // namespace chorus
