// Descriptors and times that the engine attends to. A process that has none never makes the poller.
#pragma once

#include <sys/epoll.h>

#include <functional>
#include <set>
#include <vector>

#include "base/basics.hpp"
#include "base/descriptor.hpp"
#include "base/pool.hpp"
#include "boot/doorbell.hpp"

namespace chorus {

/// Owns a descriptor, and calls a handler when it may be ready for `events` (as in epoll). The handler says whether it
/// got anything done, and may destroy the watch.
class Watch : Pinned {
public:
    using Handler = std::function<bool(std::uint32_t events)>;

    Watch(Descriptor descriptor, std::uint32_t events, Handler handler);
    ~Watch() { release(); }

    int operator*() const { return *descriptor_; }
    void wait_for(std::uint32_t events);
    Descriptor release();

private:
    friend class Poller;

    Descriptor descriptor_;
    std::uint32_t events_;
    Handler handler_;
};

/// Calls an action once, at a time of now(). The action may destroy the alarm.
class Alarm : Pinned {
public:
    ~Alarm() { cancel(); }

    void set(Nanoseconds time, std::function<void()> action);
    void cancel();
    [[nodiscard]] bool is_set() const { return time_ != 0; }

    /// No wait depends on the action, so it does not count as work.
    bool routine = false;

private:
    friend class Poller;

    Nanoseconds time_ = 0;
    std::function<void()> action_;
};

/// A source of work that has to be asked.
class Device : Pinned {
public:
    virtual bool poll() = 0;

    /// How long the process may now sleep, given that the watches wake it. Zero is not at all.
    virtual Nanoseconds longest_sleep() = 0;

    /// Whether it has taken frames that may leave only if it is polled.
    [[nodiscard]] virtual bool holds_frames() const = 0;

protected:
    ~Device() = default;
};

class Poller : Pinned {
public:
    /// Makes it, the first time.
    static Poller& get();
    static inline Poller* running = nullptr;

    /// Handles what is ready. `busy` says that shared memory has just had work, and should not be kept waiting.
    bool poll(bool busy);

    /// The next poll is one of many in quick succession, so it need not look everywhere.
    void hurry() { hurried_ = true; }

    /// Hurried polls read this one without asking epoll first, which saves a system call on each message.
    void expect_input_on(Watch& watch) { hot_ = &watch; }

    /// Calls its handler, with no events, at the next poll. The process does not sleep before that.
    void remind(const Watch& watch) { to_remind_.push_back(*watch); }

    /// How many polls there have been.
    [[nodiscard]] std::uint64_t turn() const { return turn_; }

    Nanoseconds longest_sleep();

    /// Like Doorbell::sleep, and also returns when there is something to poll. For one thread at a time.
    void sleep(Doorbell& doorbell, Doorbell::Armed armed, Nanoseconds limit);

    Device* device = nullptr;

private:
    friend class Watch;
    friend class Alarm;

    Poller();
    void control(int operation, int descriptor, std::uint32_t events);
    bool call(int descriptor, std::uint32_t events);
    bool handle_ready();
    bool sound_alarms();
    void set_timer();

    Descriptor epoll_;
    Descriptor timer_;
    DoorKnocker knocker_;
    std::vector<Watch*> watches_;  ///< By descriptor.
    std::set<std::pair<Nanoseconds, Alarm*>> alarms_;
    PoolVector<int> to_remind_;
    std::uint64_t turn_ = 0;
    Watch* hot_ = nullptr;
    bool hurried_ = false;
    int hasty_polls_ = 0;
};

}  // namespace chorus
