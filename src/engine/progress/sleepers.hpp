// The threads that are asleep in a worker, and which of them to wake.
//
// Other ranks can only ring the worker's doorbell. One of the program's threads sleeps on that, and polls for all when
// it rings; the rest sleep on bells of their own. Whoever lets go of the library lock first looks at what each sleeper
// waits for, and wakes those whose waits are over. So a completion wakes only the thread that waits for it.
#pragma once

#include <pthread.h>

#include "base/list.hpp"
#include "platform/doorbell.hpp"

namespace chorus {

class Worker;

/// Refers to a function that says whether a wait is over. Any thread that holds the lock may call it.
class Predicate {
public:
    template <class Function>
    explicit Predicate(const Function* function)
        : function_(function),
          call_([](const void* erased) -> bool { return (*static_cast<const Function*>(erased))(); }) {}

    bool operator()() const { return call_(function_); }

private:
    const void* function_;
    bool (*call_)(const void*);
};

struct Sleeper : Links<Sleeper> {
    Predicate done;
    Doorbell* bell;
    bool of_program;  ///< False for the progress thread.
    bool runs_tasks;
    bool runs_completions;
    bool woken = false;
    pthread_t thread = pthread_self();
};

class Sleepers : Pinned {
public:
    explicit Sleepers(Worker& worker) : worker_(worker) {}

    [[nodiscard]] bool any() const { return !list_.empty(); }
    [[nodiscard]] bool any_on_doorbell() const { return on_doorbell_ > 0; }

    /// Sleeps, without the lock, until `sleeper` is woken. Its bell is the worker's doorbell, which has been `armed`;
    /// it may get one of its own instead. The times are as in Worker::limit_sleep.
    void sleep(Sleeper sleeper, Doorbell::Armed armed, Nanoseconds limit, Nanoseconds waited);

    /// Wakes the threads that have something to do. `stirred` says that the worker has done something since last time.
    void review(bool stirred);

    /// All the program's threads.
    void wake_all();

    /// A thread that sleeps on the doorbell has to poll, and work out afresh how it may sleep.
    void ask_for_poll() {
        if (any()) poll_wanted_ = true;
    }

    /// For the child of a fork.
    void forget_other_threads();

    /// Waiting threads that have let go of the lock only for a moment, and will poll again.
    int pollers = 0;

private:
    [[nodiscard]] bool doorbell_watched() const;
    void relieve_interrupted();
    void sleep_on_doorbell(const Sleeper& sleeper, Doorbell::Armed armed, Nanoseconds limit);
    void wake(Sleeper& sleeper);

    /// Says whether it has, which it need not if such a thread has been woken already.
    bool wake_one_that(bool Sleeper::* can);

    List<Sleeper> list_;
    Worker& worker_;
    int on_doorbell_ = 0;
    const Sleeper* network_watcher_ = nullptr;  ///< One of the threads on the doorbell sleeps on the network too.
    bool poll_wanted_ = false;
};

}  // namespace chorus
