// The events of the tool information interface, and a tool's registrations for them.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string_view>

#include "base/clock.hpp"
#include "engine/observers.hpp"

namespace chorus::tools {

/// What a tool gets a copy of. An event has its first element only, or all.
struct EventData {
    int peer;
    int tag;
    Count bytes;
};

struct EventType {
    EventKind kind;
    std::string_view name;
    std::string_view category;
    int elements;
    const char* description;
};

std::span<const EventType> event_types();

struct EventInstance {
    const EventType& type;
    EventData data;
    Nanoseconds time;
};

/// What a callback must put up with, from the least.
enum class Safety : std::uint8_t { none, mpi_restricted, thread_safe, signal_safe };

struct Registration {
    struct Callback {
        void* state;
        std::function<void(const EventInstance&, Safety required)> call;
    };

    const EventType& type;
    std::map<Safety, Callback> callbacks;
    std::function<void(Safety required, void* state)> on_dropped;
};

/// Has the registered callbacks called once the engine has finished its step, and before the call in progress returns.
/// For a registration with none that is safe enough, the event is dropped.
void raise_event(const EngineEvent& event);

/// Has `callback` called in the same way, once those of all earlier events have returned.
void after_earlier_events(std::function<void()> callback);

}  // namespace chorus::tools
