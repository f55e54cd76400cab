// Frames in a stream of bytes: a header, the payload and, unless that is long and certain, a last byte that seals it.
//
// A socket may take only part of a frame. If the payload was not given for a zero-copy send, the writer withdraws the
// frame: it pads it out and leaves it unsealed. So nothing that counts as sent is ever left behind in this process.
#pragma once

#include <sys/uio.h>

#include <array>

#include "process/pooled.hpp"
#include "transport/network.hpp"

namespace chorus {

struct WireHeader {
    std::uint64_t first;
    std::uint64_t second;
    std::uint32_t token;
    std::uint32_t size;
    std::uint8_t kind;
    std::uint8_t is_close;               ///< Carries no frame, and says that the sender may now close its end.
    std::uint8_t wants_acknowledgement;  ///< Wants it at once, because the sender's kernel may hold later frames back
                                         ///< until then.
    std::uint8_t is_certain;  ///< It is never withdrawn and has no seal, so its payload may go straight to its place.
    std::array<std::uint8_t, 4> unused{};
};

/// A socket that has failed swallows everything, and leaves it to the reader to find out why.
class FrameWriter {
public:
    /// Each is refused while the writer is stalled.
    bool send(int socket, const Frame& frame, const Buffer& payload);
    Link::ZeroCopy send_zero_copy(int socket, const Frame& frame, const Buffer& payload);
    bool send_close(int socket);

    /// Whether the socket was full. If so, call resume() once it is writable.
    [[nodiscard]] bool stalled() const { return stalled_; }
    [[nodiscard]] bool holds_payload() const { return holds_payload_; }
    void resume(int socket);

    /// Stops using the memory of a zero-copy send, by copying what is left of it.
    void copy_payload();

    /// Why the socket has failed, or zero.
    [[nodiscard]] int error() const { return error_; }

    bool wants_acknowledgement = false;  ///< For the frames from now on.

private:
    enum class Written : std::uint8_t { nothing, part, all };

    Written start(int socket, WireHeader header, const Buffer& payload);
    Count write_rest(int socket);
    [[nodiscard]] Count left() const;

    static constexpr Count short_payload = 512;  ///< Cheaper to copy than to point at.

    std::array<std::byte, sizeof(WireHeader) + short_payload + 1> head_;
    Scratch packed_;               ///< Our own copy of the payload in hand, if we have one.
    std::array<iovec, 3> rest_{};  ///< Of the head, the payload and the seal.
    bool stalled_ = false;
    bool holds_payload_ = false;
    int error_ = 0;
};

/// Holds memory only while it has part of a frame.
class FrameReader {
public:
    /// Readers pass one `spare` buffer among them, so that a read seldom allocates.
    FrameReader(PeerId from, NetworkUser& user, Scratch& spare) : from_(from), user_(user), spare_(spare) {}

    /// Where to read to next. Must be followed by take().
    std::span<iovec> space();

    /// Delivers what `size` more bytes complete. Fails if the stream makes no sense.
    void take(Count size);

    /// Whether the stream so far ends with a close.
    [[nodiscard]] bool received_close() const { return received_close_ && begin_ == end_; }

    /// Whether a frame or close has asked for one since the last call.
    bool owes_acknowledgement() { return std::exchange(owes_acknowledgement_, false); }

private:
    bool parse();
    void deliver_bulk(const std::byte* piece, Count size);

    PeerId from_;
    NetworkUser& user_;
    Scratch& spare_;
    Scratch buffer_;
    Count begin_ = 0;
    Count end_ = 0;
    Count wanted_ = 0;  ///< The length of the frame at `begin_`, if that is known.
    Arrival bulk_{};    ///< What is still to come of some bulk data.
    std::array<iovec, 2> space_{};
    bool received_close_ = false;
    bool owes_acknowledgement_ = false;
};

}  // namespace chorus
