// The event loop: descriptors and times to attend to. Ranks poll it, and mpiexec blocks in it. A rank that uses no
// network never makes one.
#pragma once

#include <sys/epoll.h>

#include <functional>
#include <vector>

#include "base/alarms.hpp"
#include "os/descriptor.hpp"

namespace chorus {

class EventLoop;

/// Calls a handler when a descriptor may be ready for `events` (as in epoll). The handler says whether it got anything
/// done, and may destroy the watch.
class Watch : Pinned {
public:
    using Handler = std::function<bool(std::uint32_t events)>;

    Watch(EventLoop& loop, Descriptor descriptor, std::uint32_t events, Handler handler);

    /// For a descriptor that someone else owns, and keeps open for as long as the watch exists. It starts paused.
    Watch(EventLoop& loop, int borrowed, std::uint32_t events, Handler handler);
    ~Watch() { release(); }

    int operator*() const { return *descriptor_; }
    void wait_for(std::uint32_t events);
    Descriptor release();

    /// Unlike wait_for(0), this silences errors and hang-ups too. Only a reminder still calls the handler.
    void pause();

    /// For run_once(), what epoll cannot watch, such as a regular file or /dev/null, is always ready.
    void resume();

private:
    friend class EventLoop;

    enum class State : std::uint8_t { paused, in_epoll, always_ready };

    void enlist();

    EventLoop& loop_;
    Descriptor descriptor_;
    std::uint32_t events_;
    State state_ = State::paused;
    bool borrowed_ = false;
    Handler handler_;
    std::uint64_t serial_ = 0;  ///< Counts the loop's watches in the order of their making.
};

class EventLoop : Pinned {
public:
    EventLoop();

    /// As AlarmQueue::set, at a time of now().
    void set(Alarm& alarm, Nanoseconds time, std::function<void()> action);

    /// Handles what is ready, without waiting. `busy` says that the caller has other work, which should not be kept
    /// waiting.
    bool poll(bool busy);

    /// For a process that has nothing else to do. Blocks, if it may, until something is ready. Then handles all of it
    /// in a fixed order: the watches from the oldest to the newest, and after them the alarms.
    void run_once(bool may_block);

    /// The next poll is one of many in quick succession, so it need not look everywhere.
    void hurry() { hurried_ = true; }

    /// The next poll follows a yield, and more will follow it. If nothing has come for long, only some of those look.
    void skim() { skips_ = empty_looks_ >= 16 && polls_ % 8 != 0; }

    /// Hurried polls read this one without asking epoll first, which saves a system call on each message.
    void expect_input_on(Watch& watch) {
        hot_ = &watch;
        empty_looks_ = 0;
    }

    /// Calls its handler, with no events, at the next poll.
    void remind(const Watch& watch) { to_remind_.push_back(*watch); }

    /// How many polls there have been.
    [[nodiscard]] std::uint64_t polls() const { return polls_; }

    /// While may_sleep(), this is readable whenever there is something to poll.
    [[nodiscard]] int descriptor() const { return *epoll_; }
    [[nodiscard]] bool may_sleep() const { return to_remind_.empty(); }

private:
    friend class Watch;

    void control(int operation, int descriptor, std::uint32_t events);
    bool call(int descriptor, std::uint32_t events);
    bool handle_ready();
    bool sound_alarms();
    void set_timer();

    Descriptor epoll_;
    Descriptor timer_;
    std::vector<Watch*> watches_;  ///< By descriptor.
    AlarmQueue alarms_;
    std::vector<int> to_remind_;
    std::uint64_t polls_ = 0;
    Watch* hot_ = nullptr;
    bool hurried_ = false;
    bool skips_ = false;
    int hasty_polls_ = 0;
    std::uint64_t empty_looks_ = 0;  ///< In a row.
    std::uint64_t watches_made_ = 0;
};

}  // namespace chorus
