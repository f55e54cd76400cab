// What a worker tells the tools that it has been given. They run in the middle of its work, and must not communicate.
#pragma once

#include "base/clock.hpp"
#include "engine/needs.hpp"

namespace chorus {

enum class EventKind : std::uint8_t { message_sent, message_arrived, message_unexpected, sender_throttled, peer_met };

struct EngineEvent {
    EventKind kind;
    PeerId peer;
    int tag = 0;
    Count bytes = 0;
};

class EventObserver {
public:
    virtual void notice(const EngineEvent& event) = 0;

protected:
    ~EventObserver() = default;
};

/// Hears when the calling thread has had nothing to do.
class IdleObserver {
public:
    /// One step of a wait. If it `continues` an earlier one, the thread has only polled in vain since.
    virtual void idled(Nanoseconds began, Nanoseconds ended, bool continues) = 0;
    virtual void tested_in_vain() = 0;

protected:
    ~IdleObserver() = default;
};

/// A rank's side of the search for deadlocks. All of it is about the calling thread, which holds the library lock.
class StallObserver {
public:
    /// Between these the thread only polls in vain and sleeps.
    virtual void begin_stall() = 0;
    virtual void end_stall() = 0;

    /// The process has done something, perhaps on a thread that has not stalled.
    virtual void note_activity() = 0;

    /// What a thread has to do while the job's RankState::question differs from `answered`. A stalled one first looks
    /// at its condition and polls again, so that what it says is newer than the question.
    enum class Duty : std::uint8_t { none, poll_again, answer };
    virtual Duty duty(bool stalled) = 0;

    /// How long the thread may sleep before it has to tell the user of its wait: 0 for ever, negative not at all.
    virtual Nanoseconds time_to_report() = 0;

    /// Answers the question, or tells the user, whichever is due.
    virtual void report(Subject subject) noexcept = 0;

    std::uint32_t answered = 0;
    std::uint64_t activity = 0;  ///< Counts the calls of note_activity().

protected:
    ~StallObserver() = default;
};

/// Hears of the accesses to shared memory by which many ranks of a node meet, and so can tell how cache lines move.
class SharedMemoryObserver {
public:
    enum class Access : std::uint8_t { read, write };
    virtual void accessed(const void* address, Count bytes, Access access) = 0;

protected:
    ~SharedMemoryObserver() = default;
};

/// Any may be null.
struct Observers {
    EventObserver* events = nullptr;
    IdleObserver* idling = nullptr;
    StallObserver* stalls = nullptr;
    SharedMemoryObserver* shared_memory = nullptr;
};

}  // namespace chorus
