// What becomes of MPI in a child that the program forks: it has a consistent copy of every object, and no peers.
#include <pthread.h>

#include <array>
#include <memory>

#include "base/call.hpp"
#include "engine/progress.hpp"

namespace chorus {
namespace {

/// A call lasts from before the fork until after it, so that no other thread is half way through a change when the
/// memory is copied. It is not on the heap, because a crash handler may fork.
alignas(Call) thread_local std::array<std::byte, sizeof(Call)> room_for_call;

void before_fork() { new (room_for_call.data()) Call("fork"); }
void after_fork() { std::destroy_at(Call::current()); }

void after_fork_in_child() {
    LibraryLock::forget_other_threads();
    leave_engine_to_parent();
    Call::chores = nullptr;
    after_fork();
}

[[gnu::constructor]] void prepare_for_forks() { pthread_atfork(before_fork, after_fork, after_fork_in_child); }

}  // namespace
}  // namespace chorus
