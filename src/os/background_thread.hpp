// Threads of the library's own, which must not take the program's signals.
#pragma once

#include <csignal>
#include <thread>

namespace chorus {

template <class Work>
std::thread background_thread(Work work) {
    // A thread starts with its creator's mask.
    struct AllBlocked {
        AllBlocked() {
            sigset_t all;
            sigfillset(&all);
            pthread_sigmask(SIG_SETMASK, &all, &before);
        }
        ~AllBlocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
        sigset_t before{};
    } const blocked;
    return std::thread(std::move(work));
}

}  // namespace chorus
