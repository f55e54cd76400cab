// What the engine needs from a way of moving frames between processes.
#pragma once

#include <memory>

#include "boot/job.hpp"
#include "datatype/buffer.hpp"

namespace chorus {

/// A process's index in this process's table of peers. For the ranks of our own job, it is the rank.
using PeerId = int;

/// A frame's header, whose meaning is the engine's business.
struct Frame {
    std::uint8_t kind = 0;
    std::uint32_t token = 0;
    std::uint64_t first = 0;
    std::uint64_t second = 0;
};

/// Every link takes a payload of this size.
inline constexpr Count max_payload = 32 * KiB;

/// Networks deliver a payload of up to this size whole. A longer one is bulk data, which arrives in pieces: each has
/// the frame's header, with `first` advanced by the piece's offset.
inline constexpr Count longest_whole_payload = 64 * KiB;
inline constexpr Count longest_bulk_payload = 16 * MiB;

struct Arrival {
    Frame frame;
    PeerId from;
    const std::byte* payload;  ///< Valid only during delivery.
    Count size;
};

/// Keeps RankReport::balance: `direction` is 1 for a frame that a network has taken, and -1 for one that it delivers.
/// A frame weighs its payload, so that bulk data weighs the same in pieces.
inline void count_on_network(PeerId peer, Count payload, int direction) {
    if (peer >= job().size) return;
    const Count balance = own_report->balance.load(std::memory_order_relaxed);
    own_report->balance.store(balance + direction * (payload > 0 ? payload : 1), std::memory_order_relaxed);
}

using Deliver = void (*)(const Arrival&);

/// The engine, as a network sees it. The first two functions fail if the frame makes no sense.
struct Recipient {
    Deliver deliver;

    /// Where bulk data belongs, if that is one stretch of memory. It may be put there before it is delivered.
    std::byte* (*place_for)(const Arrival& bulk);

    /// Says that the poller's device has begun to hold frames.
    void (*note_held_frames)();
};

/// Copying straight between this process's memory and a peer's.
class DirectAccess : Pinned {
public:
    virtual ~DirectAccess() = default;

    /// Both return false if the copy failed, perhaps in part.
    virtual bool read(Buffer local, Aint remote) = 0;
    virtual bool write(Buffer local, Aint remote) = 0;

    /// Whether the peer has just said that it waits in MPI with messages on offer. Only a hint.
    [[nodiscard]] virtual bool peer_attends() const = 0;
};

/// The way to one peer. Frames arrive in the order sent.
class Link : Pinned {
public:
    virtual ~Link() = default;

    /// False if there is no room now; this process's doorbell rings when there may be.
    virtual bool try_send(const Frame& frame, const Buffer& payload) = 0;

    enum class Loan : std::uint8_t { refused, returned, kept };

    /// Like try_send, but the link may keep the payload, and go on sending from it for as long as it is borrowing().
    virtual Loan try_lend(const Frame& frame, const Buffer& payload) {
        return try_send(frame, payload) ? Loan::returned : Loan::refused;
    }
    [[nodiscard]] virtual bool borrowing() const { return false; }

    /// Null where that is not possible.
    virtual DirectAccess* direct_access() { return nullptr; }

    /// Whether sending would first have to make a connection.
    [[nodiscard]] virtual bool dormant() const { return false; }

    /// If so, try_lend takes up to `longest_whole_payload`, and contiguous bulk data up to `longest_bulk_payload`.
    bool takes_long_payloads = false;
};

}  // namespace chorus
