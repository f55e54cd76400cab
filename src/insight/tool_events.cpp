#include "insight/tool_events.hpp"

#include <algorithm>
#include <list>
#include <utility>

#include "base/call.hpp"
#include "base/parameters.hpp"
#include "construct/lifecycle.hpp"
#include "engine/progress.hpp"
#include "insight/tools.hpp"

namespace chorus::insight {
namespace {

using enum EventKind;

// clang-format off
constexpr EventType types[] = {
    {message_sent, "message_sent", "messages", 3, "A send has started, perhaps inside a collective."},
    {message_arrived, "message_arrived", "messages", 3, "A message, or the offer of a long one, has arrived."},
    {message_unexpected, "message_unexpected", "messages", 3, "It has found no receive, and is kept."},
    {sender_throttled, "sender_throttled", "messages", 1, "A peer has been asked to hold back, because unexpected_limit is reached."},
    {peer_met, "peer_met", "network", 1, "This process has needed a way to a peer for the first time."},
};
// clang-format on

Immortal<std::list<std::function<void()>>> deferred;

/// One thread at a time runs the callbacks, which keeps them in order.
bool run_deferred() {
    static bool under_way = false;
    if (std::exchange(under_way, true)) return false;
    for (; !deferred->empty(); deferred->pop_front()) deferred->front()();
    run_event_callbacks = nullptr;
    under_way = false;
    return true;
}

Safety safety_required() {
    static const Parameter& progress_thread = parameter("progress_thread");
    const bool any_thread = lifecycle.any_thread_may_call || tools().any_thread_may_call || progress_thread.number != 0;
    return any_thread ? Safety::thread_safe : Safety::mpi_restricted;
}

void deliver(std::uintptr_t handle, const EventInstance& instance) {
    const auto live = tools().registrations.live.find(handle);
    if (live == tools().registrations.live.end() || live->second.callbacks.empty()) return;
    const Registration registration = live->second;  // A callback may free the original.
    const Safety required = safety_required();
    EventInstance::current = &instance;
    if (const auto safe = registration.callbacks.lower_bound(required); safe != registration.callbacks.end()) {
        safe->second.call(instance, required);
    } else if (registration.on_dropped) {
        registration.on_dropped(required, registration.callbacks.rbegin()->second.state);
    }
    EventInstance::current = nullptr;
}

}  // namespace

std::span<const EventType> event_types() { return types; }

void after_earlier_events(std::function<void()> callback) {
    deferred->push_back(std::move(callback));
    run_event_callbacks = run_deferred;
    review_before_returning();
}

void raise_event(const EngineEvent& event) {
    for (const auto& [handle, registration] : tools().registrations.live) {
        if (registration.type.kind != event.kind || registration.callbacks.empty()) continue;
        const EventInstance instance{registration.type, {event.peer, event.tag, event.bytes}, now()};
        after_earlier_events([to = handle, instance] { deliver(to, instance); });
    }
}

}  // namespace chorus::insight
