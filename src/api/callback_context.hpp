// The pointer that the program gives along with a callback, and its destructor.
#pragma once

#include "api/entry.hpp"

namespace chorus::api {

struct CallbackContext : Pinned {
    explicit CallbackContext(void* state) : state(state) {}

    /// The last use may end in the middle of the engine's work, where the program must not be called.
    ~CallbackContext() {
        if (destructor == nullptr) return;
        const auto destroy = [function = destructor, pointer = state] { call_back(function, pointer); };
        if (process.worker != nullptr) {
            process.worker->defer(destroy);
        } else {
            destroy();
        }
    }

    void* state;

    /// Set once the call that gives it can no longer fail, because a failed call leaves the state with the program.
    MPIX_Destructor_function* destructor = nullptr;
};

}  // namespace chorus::api
