// Atomic mode. Accesses exclude each other by locking their ranges of the file. But some file systems refuse locks, and
// some grant ones that hold within a machine only. There the ranks take turns, by a mutex that rank 0 keeps.
#pragma once

#include <deque>

#include "io/arbiter.hpp"
#include "io/storage.hpp"

namespace chorus {

/// It may be destroyed only once no rank uses it any more.
class Atomicity : Pinned {
public:
    Atomicity(Team& team, Storage& storage) : team_(team), storage_(storage) {}

    /// Collective.
    void set(bool on);
    [[nodiscard]] bool on() const { return on_; }

    /// Runs `work`, which accesses the storage, as the mode demands. A failure is only noted in `error`.
    Task run(Schedule& schedule, auto work, ErrorCode& error) {
        if (on_ && mutex_) return run_with_mutex(schedule, work, error);
        error = attempt(work);
        return {};
    }

private:
    enum Step : std::uint8_t { lock, unlock, withdraw };

    /// If its task is aborted before `unlock`, it leaves the queue, whether or not it has been granted.
    struct Application : Arbiter::Question {
        explicit Application(const Arbiter& mutex) : Question(mutex, lock), mutex(mutex) {}
        ~Application() {
            if (!returned) follow_up(mutex, withdraw);
        }

        const Arbiter& mutex;
        bool returned = false;
    };

    template <class Work>
    Task run_with_mutex(Schedule& schedule, Work work, ErrorCode& error) {
        if (!schedule.depend_on(*team_.comm)) co_return;
        Application granted(*mutex_);
        co_await schedule.until(granted);
        error = attempt(work);
        // Without this wait, the question might reach rank 0 after it has closed the file.
        Arbiter::Question returned(*mutex_, unlock);
        granted.returned = true;
        co_await schedule.until(returned);
    }

    [[nodiscard]] bool locks_reach_every_rank();
    void serve(Arbiter::Asker asker, Count step);

    Team& team_;
    Storage& storage_;
    bool on_ = false;
    std::unique_ptr<Arbiter> mutex_;
    std::deque<Arbiter::Asker> queue_;  ///< On rank 0. The first holds the mutex.
};

}  // namespace chorus
