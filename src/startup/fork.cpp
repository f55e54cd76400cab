// What becomes of MPI in a child that the program forks: it has a consistent copy of every object, and no peers.
#include <pthread.h>

#include <array>
#include <memory>

#include "engine/progress/call.hpp"
#include "engine/worker.hpp"

namespace chorus {
namespace {

/// A call lasts from before the fork until after it, so that no other thread is half way through a change when the
/// memory is copied. It is not on the heap, because a crash handler may fork.
alignas(Call) thread_local std::array<std::byte, sizeof(Call)> room_for_call;

void before_fork() { new (room_for_call.data()) Call("fork"); }
void after_fork() { std::destroy_at(Call::current()); }

void after_fork_in_child() {
    process.lock.forget_other_threads();
    if (process.job != nullptr) leave_job_to_parent();
    if (process.worker != nullptr) process.worker->leave_to_parent();
    process.worker_has_chores = false;
    after_fork();
}

[[gnu::constructor]] void prepare_for_forks() { pthread_atfork(before_fork, after_fork, after_fork_in_child); }

}  // namespace
}  // namespace chorus
