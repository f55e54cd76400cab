// What the engine needs from a way of moving frames to one other process.
#pragma once

#include <memory>

#include "datatype/buffer.hpp"
#include "runtime/job.hpp"

namespace chorus {

/// A process's index in a worker's address vector. For the ranks of our own job, it is the rank.
using PeerId = int;

/// A frame's header, whose meaning is the engine's business.
struct Frame {
    /// The kind of one that takes the place of a frame whose sender has died while writing it.
    static constexpr std::uint8_t filler = 0xff;

    std::uint8_t kind = 0;
    std::uint32_t token = 0;
    std::uint64_t first = 0;
    std::uint64_t second = 0;
};

/// Every link takes a payload of this size.
inline constexpr Count max_payload = 32 * KiB;

/// Networks deliver a payload of up to this size whole. A longer one is bulk data, which arrives in pieces: each has
/// the header that NetworkUser::begin_bulk gives, with `first` advanced by the piece's offset.
inline constexpr Count longest_whole_payload = 64 * KiB;
inline constexpr Count longest_pushed_payload = 1024 * KiB;  ///< See Link::has_room.
inline constexpr Count longest_bulk_payload = 16 * MiB;

struct Arrival {
    Frame frame;
    PeerId from;
    const std::byte* payload;  ///< Valid only during delivery.
    Count size;
};

/// Copying straight between this process's memory and a peer's.
class DirectAccess : Pinned {
public:
    virtual ~DirectAccess() = default;

    /// Both return false if the copy failed, perhaps in part.
    virtual bool read(Buffer local, Aint remote) = 0;
    virtual bool write(Buffer local, Aint remote) = 0;

    /// Whether the peer has just said that it is making progress, with long messages to deliver. Only a hint.
    [[nodiscard]] virtual bool peer_in_progress() const = 0;

    /// Whether the peer is spinning with nothing to do, and so could share the copying of a long access to its window.
    /// Each time that it runs out of work, only one caller is told so. Only a hint.
    virtual bool claim_idle_peer() = 0;

    /// How often the peer has taken back memory that it had invited others to read. If this is the same after a read
    /// as it was at the invitation, what has been read is right.
    [[nodiscard]] virtual std::uint32_t peer_revocations() const = 0;

    /// How often it has sent the last chunk of a message, and so has become free to reuse the memory.
    [[nodiscard]] virtual std::uint32_t peer_streams_ended() const = 0;
};

/// How a peer's network card names memory that it may read.
struct RemoteMemory {
    static constexpr std::uint64_t no_key = ~std::uint64_t{0};

    std::uint64_t address = 0;
    std::uint64_t key = no_key;
};

/// While this lives, the peer may read the memory without any help, and there is no way to stop it.
struct Registration : Pinned {
    virtual ~Registration() = default;
    RemoteMemory remote;
};

/// The way to one peer. Frames arrive in the order sent.
class Link : Pinned {
public:
    virtual ~Link() = default;

    /// False if there is no room now; this process's doorbell rings when there may be. Also false for a payload in a
    /// GPU's memory, whose driver could fail half way through the frame: the caller has to stage that.
    virtual bool try_send(const Frame& frame, const Buffer& payload) = 0;

    enum class ZeroCopy : std::uint8_t { refused, sent, under_way };

    /// Like try_send, but the link may go on sending from the caller's memory, for as long as it holds_payload().
    virtual ZeroCopy try_send_zero_copy(const Frame& frame, const Buffer& payload) {
        return try_send(frame, payload) ? ZeroCopy::sent : ZeroCopy::refused;
    }
    [[nodiscard]] virtual bool holds_payload() const { return false; }

    /// For an aborted operation. Says whether the link has stopped reading the payloads that it was given, and writing
    /// to the places that it was given for bulk data. It may take a copy to that end; holds_payload() stays as it is.
    virtual bool release_memory() { return true; }

    /// Lets the peer fetch() one stretch, which may be a device's. Null if that is not possible, or does not pay.
    virtual std::unique_ptr<Registration> expose(const Buffer& /*data*/) { return nullptr; }

    /// Reads `size` bytes that the peer has exposed, and delivers them as the bulk data of `frame`. Then sends `fin`,
    /// which may overtake other frames. False if this link has no RMA reads.
    virtual bool fetch(RemoteMemory /*from*/, Count /*size*/, const Frame& /*frame*/, const Frame& /*fin*/) {
        return false;
    }

    /// Null where that is not possible.
    virtual DirectAccess* direct_access() { return nullptr; }

    /// Whether it would now take `size` bytes in payloads of `piece` bytes, and still have room for short frames.
    /// Another sender may take the room. If a network says so of one payload, of up to `longest_pushed_payload`, it
    /// pushes that: the data follows its header unasked, and no frame overtakes it.
    virtual bool has_room(Count /*size*/, Count /*piece*/) { return false; }

    /// Whether sending would first have to make a connection.
    [[nodiscard]] virtual bool dormant() const { return false; }

    /// The peer has died. The link lets go of all memory that it was given, and is not used again.
    virtual void abandon() {}

    /// If so, a zero-copy send takes up to `longest_whole_payload`, or contiguous bulk data up to
    /// `longest_bulk_payload`.
    bool takes_long_payloads = false;
};

}  // namespace chorus
