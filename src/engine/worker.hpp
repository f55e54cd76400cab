// The worker: one rank's whole engine. It owns the transports, the endpoints, the matching tables and the paused tasks,
// and reaches the machine only through the platform that it is given. The library lock guards all of it.
//
// It may have side workers, each with inboxes, endpoints and matching tables of its own, for the point-to-point
// messages of communicators within the node. A side's lock is enough to use one (process/side.hpp). Its tasks, alarms,
// services and sleepers go unused: those are the main worker's, whose polls cover it too.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <span>

#include "base/alarms.hpp"
#include "engine/address_vector.hpp"
#include "engine/endpoint.hpp"
#include "engine/failures.hpp"
#include "engine/match/unexpected.hpp"
#include "engine/observers.hpp"
#include "engine/progress/callbacks.hpp"
#include "engine/progress/progress_thread.hpp"
#include "engine/progress/sleepers.hpp"
#include "engine/progress/yield_record.hpp"
#include "engine/protocol/tokens.hpp"
#include "engine/task/task_queue.hpp"
#include "engine/tuning.hpp"
#include "transport/shm/shm_transport.hpp"

namespace chorus {

class Receive;
class Send;
class SentRequest;

/// What a receive that waits for chunks needs in order to do without them. See Receive::do_without_senders.
struct ReadableData {
    Aint address = 0;  ///< In the sender. Zero if it cannot be read from here.
    std::uint32_t revocations = 0;
    Count missing = 0;  ///< At the last look. Once the token is orphaned, the bytes that are still to be dropped.
};

class Worker final : Pinned, NetworkUser {
public:
    /// It needs nothing of other ranks yet. The parameters have been read.
    Worker(Platform& platform, Job& job, Observers observers = {});
    Worker(Worker& main, int side);
    virtual ~Worker();

    /// Opens the network, if the job needs one. All its ranks then call this together.
    void start();

    /// Tells the launcher if the rank has become RankState::dispensable.
    void note_start() const;

    /// Waits until the peers have all that this rank has sent over a network, and tells them that it may now exit.
    void close_network();

    /// For the child of a fork: from now on the worker touches nothing that belongs to the parent, and has no peers.
    void leave_to_parent();

    /// Of a rank that is on a network. Between `checkpoint` and the next event, the worker must not be used.
    void tell_layers(CheckpointEvent event);

    template <class T>
    T& service() {
        std::unique_ptr<Service>& slot = services_[static_cast<std::size_t>(T::id)];
        if (!slot) [[unlikely]]
            slot = std::make_unique<T>(*this);
        return static_cast<T&>(*slot);
    }

    /// Calls Service::review_failures() on those that have been made.
    void review_services();

    /// Makes it, the first time.
    Network& network();
    [[nodiscard]] Network* network_if_made() const { return network_.get(); }

    [[nodiscard]] Doorbell& doorbell() const { return doorbell_; }

    /// A number that this rank has not had before.
    std::uint64_t next_serial() { return ++serials_; }

    // Sides. These are for the main worker.

    /// How many it may have. Every rank of the node gets the same answer.
    int side_count();

    /// Makes it, the first time.
    Worker& side_worker(int number);

    /// Itself, and the side workers that have been made.
    [[nodiscard]] std::span<Worker* const> with_sides() const { return with_sides_; }
    [[nodiscard]] bool any_with_sides(auto holds) const {
        return std::ranges::any_of(with_sides_, [&](Worker* worker) { return holds(*worker); });
    }

    [[nodiscard]] bool all_sent() const {
        return !any_with_sides([](const Worker& each) { return !each.endpoints.all_sent(); });
    }

    /// Whether any of them has `readable_receives`.
    [[nodiscard]] bool awaits_readable_chunks() const {
        return any_with_sides([](const Worker& each) { return each.readable_receives > 0; });
    }

    /// Whether the holder of a side can do without telling this worker what it does, and without polling it.
    [[nodiscard]] bool may_open_sides() const;

    // Progress. A failure in these belongs to no call in particular, so it ends the job.

    [[noreturn]] void give_up(const std::exception& exception);

    /// Does a little of whatever there is to do, and says whether there was anything. It delivers one frame at most
    /// from shared memory, so that a waiting caller can stop at its own message and leave the next in the inbox until
    /// its receive is posted.
    bool progress() noexcept;

    /// Whether any have come through shared memory, or wait to be sent.
    [[nodiscard]] bool has_frames() const { return shm.has_frame() || endpoints.has_backlog(); }

    /// As progress(), for a side worker.
    bool progress_on_side() noexcept;

    /// Only delivers frames from shared memory, which takes fewer steps: up to `most`, while any receive is posted.
    void deliver_awaited(Count most) noexcept;

    /// Catches up with what has arrived, but returns even under a flood.
    bool catch_up();

    /// Sends what had to wait and delivers what has arrived. It resumes no task, so a task may call it.
    void poll_frames() noexcept;

    /// The same as progress(), for the progress thread. It runs no completion callback.
    bool progress_in_background(bool with_tasks) noexcept;

    /// How often progress() has been called. Any thread may ask, without the lock.
    [[nodiscard]] std::uint64_t polls() const { return polls_.load(std::memory_order_relaxed); }

    /// Has `action` called during progress, at a time of the platform's clock. It may do what a Continuation may.
    void set_alarm(Alarm& alarm, Nanoseconds time, std::function<void()> action);
    [[nodiscard]] bool has_alarms() const { return !alarms_.empty(); }

    /// Shortens a sleep so that it misses nothing which rings no bell. A limit of 0 is none. `waited` is how long the
    /// caller has waited so far.
    Nanoseconds limit_sleep(Nanoseconds limit, Nanoseconds waited);

    /// As Callbacks::defer.
    void defer(std::function<void()> callback);

    // Other threads, and the program's own event loop.

    /// Says that something has been completed other than by progress, as by a cancellation.
    void stir() { stirred_ = true; }
    [[nodiscard]] bool stirred() const { return stirred_; }

    /// Returns a descriptor, the same each time, that turns readable when anything happens from now on that a test
    /// might notice, whichever thread's call brings it about.
    int arm_event_descriptor();
    [[nodiscard]] bool event_descriptor_armed() const { return event_descriptor_armed_; }

    /// Makes calls end with before_return(), until that finds nothing left to do.
    static void ask_for_chores() {
        (Side::held != nullptr ? Side::held->has_chores : process.worker_has_chores) = true;
    }

    /// Runs the deferred callbacks, and sees to the frames that wait for room.
    void before_return() noexcept;

    /// Wakes whoever has something to do. Says whether any thread is asleep.
    bool before_unlock() noexcept;

    // For tools.

    void announce(EventKind kind, PeerId peer, int tag = 0, Count bytes = 0) const {
        if (observers.events != nullptr) [[unlikely]]
            observers.events->notice({kind, peer, tag, bytes});
    }

    /// Keeps RankState::balance: `direction` is 1 for a frame that a network has taken, and -1 for one that it
    /// delivers. A frame weighs its payload, so that bulk data weighs the same in pieces.
    void count_on_network(Endpoint& peer, Count payload, int direction) const;

private:
    Worker(Platform& platform, Job& job, Observers observers, Worker* main, int side);

    std::unique_ptr<Network> network_;  ///< First, so that it outlasts the links.
    std::vector<std::unique_ptr<Side>> sides_;
    std::optional<Failures> own_failures_;

public:
    Worker& main;    ///< Itself, unless it is a side worker.
    const int side;  ///< Its number as that, or zero.
    Platform& platform;
    Job& job;
    Observers observers;
    const Tuning tuning;
    ShmTransport shm;
    AddressVector peers;
    Endpoints endpoints;
    Failures& failures;  ///< The main worker's.

    // Messages.
    PostedReceives<Receive> posted;
    UnexpectedStore unexpected;
    Tokens<Send> sends;                      ///< Those that wait to hear from their receivers, or are sending chunks.
    Tokens<Receive, ReadableData> receives;  ///< Those that wait for chunks,
    int readable_receives = 0;               ///< how many of them have an address,
    Nanoseconds next_look_at_senders = 0;    ///< and when to see whether their senders have left.
    Count bytes_in_rendezvous = 0;           ///< Of `sends`.
    int calls_in_progress = 0;               ///< See InProgress.
    bool shown_in_progress = false;          ///< What the node's other ranks have been told of that.
    bool serves_windows = false;             ///< It has had one whose origins wait for it to act on their frames.
    std::uint32_t revocations = 0;           ///< See DirectAccess::peer_revocations.
    SentRequest* latest_sent = nullptr;      ///< See SentRequest.

    // Waiting.
    Count stream_left = 0;  ///< Roughly how many requests the latest MPI_Waitall still awaits.
    TaskQueue tasks;
    Callbacks callbacks;
    Sleepers sleepers;
    YieldRecord yields;
    Count waits = 0;
    Nanoseconds last_survey = 0;  ///< When a thread that waited on a side last polled all the workers.
    unsigned needless_waits = 0;
    std::uint32_t uncounted_empty_tests = 0;  ///< On a side, since RankState::empty_tests was last written.
    int tests_until_yield = tuning.tests_per_yield;

private:
    enum class Scope : std::uint8_t { frames, tasks, everything };

    bool poll(Scope scope) noexcept;
    bool do_work(Scope scope);
    bool poll_with_news(Scope scope);
    bool poll_shared_memory();
    bool poll_sides();
    bool sound_alarms();
    bool run_callbacks(bool completions);
    void dispatch(const Arrival& arrival);
    Service& service_for(const Arrival& arrival);

    void deliver(const Arrival& arrival) override;
    Frame begin_bulk(const Arrival& bulk) override;
    [[nodiscard]] bool takes_as_bulk(const Frame& frame) const override;
    std::byte* place_for(const Arrival& bulk) override;
    Buffer device_place_for(const Arrival& bulk) override;
    void note_held_frames() override { ask_for_chores(); }
    Address address_of(PeerId id) override { return peers.address_of(id); }
    void expect(ProcessId identity) override { endpoints[peers.find_or_add(identity)]; }
    bool take_for_dead(PeerId id) override;

    std::vector<Worker*> with_sides_{this};
    std::vector<std::unique_ptr<Worker>> side_workers_;
    Doorbell& doorbell_;
    AlarmQueue alarms_;
    std::atomic<std::uint64_t> polls_ = 0;
    bool started_ = false;
    bool stirred_ = false;
    bool event_descriptor_armed_ = false;
    std::uint64_t serials_ = 0;
    Network* inherited_network_ = nullptr;
    std::array<std::unique_ptr<Service>, service_count> services_;

public:
    ProgressThread progress_thread;  ///< Last, so that it ends before anything that it uses.
};

}  // namespace chorus
