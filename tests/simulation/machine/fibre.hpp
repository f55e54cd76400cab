// Fibres: threads of control that share one real thread, and switch only when they say so.
#pragma once

#include <csetjmp>
#include <functional>

#include "base/basics.hpp"

namespace chorus::simulation {

class Fibre : Pinned {
public:
    /// `work` must not throw.
    explicit Fibre(std::function<void()> work);
    ~Fibre();

    /// Runs the fibre until it suspends itself or ends. Only for the real thread's own stack.
    void resume();
    void suspend();
    [[nodiscard]] bool ended() const { return ended_; }

private:
    /// The start of `__cxa_eh_globals`, as the Itanium C++ ABI lays it out. A fibre may switch inside a catch block.
    struct Exceptions {
        void* caught = nullptr;
        unsigned uncaught = 0;
    };

    static void enter();
    void swap_exceptions();

    std::function<void()> work_;
    std::byte* stack_;
    std::jmp_buf own_{};
    Exceptions exceptions_;
    bool begun_ = false;
    bool ended_ = false;
};

}  // namespace chorus::simulation
