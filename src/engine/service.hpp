// Services: what the rooms above the engine keep for each worker, and how they get frames of their own.
#pragma once

#include "engine/operation.hpp"
#include "runtime/checkpoint.hpp"

namespace chorus {

/// A frame's kind begins with the service that it is for, so the numbers are part of the protocol.
enum class ServiceId : std::uint8_t {
    messages,
    requests,
    collectives,
    windows,
    files,
    checker,
    relay,
    revocation,
    agreement
};
inline constexpr std::size_t service_count = 9;
inline constexpr int frame_kind_bits = 4;

/// Where a service's enum of frame kinds begins.
constexpr std::uint8_t first_frame_of(ServiceId service) {
    return static_cast<std::uint8_t>(static_cast<int>(service) << frame_kind_bits);
}

[[noreturn]] inline void refuse_frame(const Arrival& arrival) {
    fail(Err::other, "a frame of kind {} with {} bytes makes no sense", arrival.frame.kind, arrival.size);
}

/// A class that derives from this has a `static constexpr ServiceId id` and a constructor from a Worker&, and is made
/// by Worker::service(). That must have happened before a peer can send it a frame.
class Service : Pinned, public CheckpointListener {
public:
    virtual ~Service() = default;

    /// May send, but must not wait.
    virtual void deliver(const Arrival& arrival) { refuse_frame(arrival); }

    /// As NetworkUser::place_for.
    virtual std::byte* place_for(const Arrival& bulk) { refuse_frame(bulk); }

    /// Processes have died, or a communicator has been revoked. Every Health is up to date. May send, but must not
    /// wait.
    virtual void review_failures() {}
};

/// Names an operation in frames. Never zero.
using Token = std::uint32_t;

template <class FrameKind>
Frame frame(FrameKind kind, Token token, Count amount = 0) {
    return {static_cast<std::uint8_t>(kind), token, static_cast<std::uint64_t>(amount)};
}

template <class FrameKind>
Frame frame(FrameKind kind, Token token, Envelope envelope) {
    const std::uint64_t source_and_tag =
        static_cast<std::uint64_t>(envelope.tag) << 32 | static_cast<std::uint32_t>(envelope.source);
    return {static_cast<std::uint8_t>(kind), token, envelope.context, source_and_tag};
}

inline Count amount_in(const Frame& frame) { return static_cast<Count>(frame.first); }

inline Envelope envelope_in(const Frame& frame) {
    return {frame.first, static_cast<Rank>(frame.second), static_cast<int>(frame.second >> 32)};
}

/// A payload that is one T.
template <class T>
T payload_of(const Arrival& arrival) {
    if (arrival.size != sizeof(T)) refuse_frame(arrival);
    return load<T>(arrival.payload);
}

/// The part of `whole` that a peer has named.
inline Buffer named_part(const Buffer& whole, Count offset, Count size) {
    if (offset < 0 || size < 0 || size > whole.size() - offset)
        fail(Err::other, "a frame names {} bytes at {} in a message of {}", size, offset, whole.size());
    return whole.slice(offset, size);
}

}  // namespace chorus
