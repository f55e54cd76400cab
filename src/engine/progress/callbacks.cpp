#include "engine/progress/callbacks.hpp"

#include <algorithm>

namespace chorus {

void Callbacks::run_deferred() {
    if (!deferred_to_run()) return;
    deferred_running_ = true;
    for (; !deferred_.empty(); deferred_.pop_front()) deferred_.front()();
    deferred_running_ = false;
}

void Callbacks::offer(CallbackSource& source) {
    if (!List<CallbackSource>::is_listed(source)) sources_.push(source);
}

void Callbacks::withdraw(CallbackSource& source) {
    if (List<CallbackSource>::is_listed(source)) sources_.remove(source);
}

bool Callbacks::held_back() const { return std::ranges::count(holding_back_, pthread_self()) > 0; }

void Callbacks::run_completion() {
    CallbackSource& source = sources_.pop();
    sources_.push(source);
    source.run_next();
}

Callbacks::HoldBack::HoldBack(Callbacks& callbacks) : callbacks_(callbacks) {
    callbacks.holding_back_.push_back(pthread_self());
}

Callbacks::HoldBack::~HoldBack() {
    callbacks_.holding_back_.erase(std::ranges::find(callbacks_.holding_back_, pthread_self()));
}

}  // namespace chorus
