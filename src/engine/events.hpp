// What the engine tells the tool interface.
#pragma once

#include "transport/transport.hpp"

namespace chorus {

enum class EventKind : std::uint8_t { message_sent, message_arrived, message_unexpected, sender_throttled, peer_met };

struct EngineEvent {
    EventKind kind;
    PeerId peer;
    int tag = 0;
    Count bytes = 0;
};

/// Null unless a tool is listening. It runs in the middle of the engine's work, so it must not communicate.
inline void (*on_event)(EngineEvent) = nullptr;

/// Null unless events are waiting for a tool's callbacks. Those run without the lock, so only where a task could run.
/// It says whether it has run any.
inline bool (*run_event_callbacks)() = nullptr;

inline void announce(EventKind kind, PeerId peer, int tag = 0, Count bytes = 0) {
    if (on_event != nullptr) [[unlikely]]
        on_event({kind, peer, tag, bytes});
}

}  // namespace chorus
