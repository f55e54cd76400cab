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

struct Arrival {
    Frame frame;
    PeerId from;
    const std::byte* payload;  ///< Valid only during delivery.
    Count size;
};

using Deliver = void (*)(const Arrival&);

/// Copying straight between this process's memory and a peer's.
class DirectAccess : Pinned {
public:
    virtual ~DirectAccess() = default;

    /// Both return false if the copy failed, perhaps in part.
    virtual bool read(Buffer local, Aint remote) = 0;
    virtual bool write(Buffer local, Aint remote) = 0;

    /// A piece of copying can be offered to the peer, and goes to whichever side takes its ticket first.
    /// Offering again withdraws the previous offer.
    virtual std::uint32_t offer() = 0;
    virtual bool take_back(std::uint32_t ticket) = 0;
    virtual bool take(std::uint32_t ticket) = 0;
};

/// The way to one peer. Frames arrive in the order sent.
class Link : Pinned {
public:
    virtual ~Link() = default;

    /// False if there is no room now; this process's doorbell rings when there may be.
    virtual bool try_send(const Frame& frame, const Buffer& payload) = 0;

    /// Null where that is not possible.
    virtual DirectAccess* direct_access() { return nullptr; }
};

}  // namespace chorus
