// The virtual clock, and the queue of what happens next. All chance in a simulation comes from here.
#pragma once

#include <deque>
#include <limits>
#include <queue>
#include <unordered_map>

#include "base/clock.hpp"
#include "machine/fibre.hpp"

namespace chorus::simulation {

inline constexpr Nanoseconds never = std::numeric_limits<Nanoseconds>::max();

class Event {
public:
    /// Whether it still wants to happen at a time for which it was queued.
    [[nodiscard]] virtual bool due(Nanoseconds /*time*/) const { return true; }
    virtual void happen() = 0;

protected:
    ~Event() = default;
};

/// What a rank's threads have in common.
class Host {
public:
    /// Around each stretch for which one of them runs. They do not run if enter() says no.
    virtual bool enter() = 0;
    virtual void leave() = 0;

    /// Code takes no virtual time. Its costs are added here instead, and the threads stay paused until then.
    Nanoseconds busy_until = 0;

protected:
    ~Host() = default;
};

class Scheduler;

class SimulatedThread final : public Event {
public:
    SimulatedThread(Scheduler& scheduler, Host& host, std::function<void()> work)
        : host(host), scheduler_(scheduler), fibre_(std::move(work)) {}

    /// For the thread itself, which must not hold the library lock.
    void pause(Nanoseconds until = never);

    /// Ends its pause at `time`, unless that ends earlier.
    void wake(Nanoseconds time);

    [[nodiscard]] bool ended() const { return fibre_.ended(); }

    Host& host;
    SimulatedThread* joiner = nullptr;

private:
    [[nodiscard]] bool due(Nanoseconds time) const override { return time == wakes_at_; }
    void happen() override;

    Scheduler& scheduler_;
    Nanoseconds wakes_at_ = never;
    Fibre fibre_;
};

class Scheduler : Pinned {
public:
    /// Not zero, which to the library means no time at all.
    static constexpr Nanoseconds beginning = second;

    explicit Scheduler(std::uint64_t seed) : seed_(seed) {}

    [[nodiscard]] Nanoseconds now() const { return now_; }

    /// Events of the same time happen in an order that the seed picks.
    void queue(Event& event, Nanoseconds time);

    /// The thread lasts as long as the scheduler.
    SimulatedThread& spawn(Host& host, std::function<void()> work);

    /// Runs until nothing is queued, and says whether that was before `limit`.
    bool run(Nanoseconds limit);

    std::uint64_t random() { return mix(seed_, ++draws_); }
    Nanoseconds up_to(Nanoseconds most) { return static_cast<Nanoseconds>(random() % (most + 1)); }
    bool by_chance(double chance) { return chance > 0 && static_cast<double>(random() >> 11) * 0x1p-53 < chance; }

    SimulatedThread* running = nullptr;

private:
    struct Entry {
        bool operator<(const Entry& other) const { return time != other.time ? time > other.time : lot > other.lot; }

        Nanoseconds time;
        std::uint64_t lot;
        Event* event;
    };

    std::uint64_t seed_;
    std::uint64_t draws_ = 0;
    Nanoseconds now_ = beginning;
    std::priority_queue<Entry> entries_;
    std::deque<SimulatedThread> threads_;
};

}  // namespace chorus::simulation
