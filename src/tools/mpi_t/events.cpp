#include "tools/mpi_t/events.hpp"

#include <algorithm>
#include <utility>

#include "engine/progress/call.hpp"
#include "engine/worker.hpp"
#include "process/parameters.hpp"
#include "tools/mpi_t/state.hpp"

namespace chorus::tools {
namespace {

using enum EventKind;

// clang-format off
constexpr EventType types[] = {
    {message_sent, "message_sent", "messages", 3, "A send has started, perhaps inside a collective."},
    {message_arrived, "message_arrived", "messages", 3, "A message, or the request to send a long one, has arrived."},
    {message_unexpected, "message_unexpected", "messages", 3, "It has found no receive, and is kept."},
    {sender_throttled, "sender_throttled", "messages", 1, "A peer has been asked to hold back, because unexpected_limit is reached."},
    {peer_met, "peer_met", "network", 1, "This process has needed a way to a peer for the first time."},
};
// clang-format on

Safety safety_required() {
    const bool any_thread =
        process.lifecycle.any_thread_may_call || mpi_t().any_thread_may_call || mpi_t().progress_thread.number != 0;
    return any_thread ? Safety::thread_safe : Safety::mpi_restricted;
}

void deliver_event(std::uintptr_t handle, const EventInstance& instance) {
    const auto live = mpi_t().registrations.live.find(handle);
    if (live == mpi_t().registrations.live.end() || live->second.callbacks.empty()) return;
    const Registration registration = live->second;  // A callback may free the original.
    const Safety required = safety_required();
    mpi_t().current_event = &instance;
    if (const auto safe = registration.callbacks.lower_bound(required); safe != registration.callbacks.end()) {
        safe->second.call(instance, required);
    } else if (registration.on_dropped) {
        registration.on_dropped(required, registration.callbacks.rbegin()->second.state);
    }
    mpi_t().current_event = nullptr;
}

}  // namespace

std::span<const EventType> event_types() { return types; }

void after_earlier_events(std::function<void()> callback) {
    if (process.worker == nullptr) return callback();  // There has been no event yet.
    process.worker->defer(std::move(callback));
}

void raise_event(const EngineEvent& event) {
    for (const auto& [handle, registration] : mpi_t().registrations.live) {
        if (registration.type.kind != event.kind || registration.callbacks.empty()) continue;
        const EventInstance instance{registration.type, {event.peer, event.tag, event.bytes}, now()};
        after_earlier_events([to = handle, instance] { deliver_event(to, instance); });
    }
}

}  // namespace chorus::tools
