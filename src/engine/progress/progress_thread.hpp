// The progress thread, which polls a worker while the program is outside MPI.
//
// A sleeper on the doorbell costs every sender a system call. So while the program polls for itself, the thread takes
// short naps that nobody can interrupt, and it goes to the doorbell only after a whole nap without a poll.
#pragma once

#include <atomic>
#include <memory>

#include "platform/doorbell.hpp"

namespace chorus {

class Worker;

/// It is started when it is first needed.
class ProgressThread : Pinned {
public:
    explicit ProgressThread(Worker& worker);
    ~ProgressThread() { end(); }

    /// For when MPI gets a user. Starts the thread if CHORUS_PROGRESS_THREAD asks for it.
    void allow();

    /// For when MPI's last user leaves.
    void end();

    /// For the child of a fork, which has no other threads.
    void forget() { inherited_ = thread_.release(); }

    [[nodiscard]] bool exists() const { return thread_ != nullptr || joining_; }

    /// For the end of a call: if frames wait for room, a connection or a provider, the thread sends them should the
    /// program stay away. Says whether any do.
    bool send_waiting_frames() noexcept;

private:
    friend class BackgroundProgress;

    void call_up();
    [[nodiscard]] bool any_frame_waits() const;
    [[nodiscard]] bool needed() const { return !ending_ && (asked_for_ || claims_ > 0 || frames_wait_); }
    [[nodiscard]] bool on_duty() const;
    bool still_on_duty();
    void run();
    void stand_by();
    void serve();
    void keep_polling();

    Worker& worker_;
    const bool asked_for_;
    bool allowed_ = false;
    bool joining_ = false;
    std::atomic<int> claims_ = 0;
    std::atomic<bool> frames_wait_ = false;
    std::atomic<bool> ending_ = false;
    Doorbell nap_bell_;
    Doorbell call_bell_;
    Nanoseconds nap_ = 0;
    std::uint64_t polls_seen_ = 0;
    std::unique_ptr<Thread> thread_;
    Thread* inherited_ = nullptr;
};

/// While one of these lives, frames are sent and delivered whatever the program does. Tasks may call the program's
/// functions, so the thread resumes them only under CHORUS_PROGRESS_THREAD, or if they are Schedule::unattended.
class BackgroundProgress : Pinned {
public:
    explicit BackgroundProgress(Worker& worker);
    ~BackgroundProgress() { --thread_.claims_; }

private:
    ProgressThread& thread_;
};

}  // namespace chorus
