// A shared area: shared memory through which a communicator's ranks on one node run collectives without messages.
//
// Work goes in rounds. Each rank writes its own cell, awaits a barrier, and then reads whichever cells it likes. There
// are two sets of cells, used alternately: whoever writes a cell again has been through the barrier in between, to
// which every rank came only after it had finished reading.
//
// Some processors move a written line to its reader, so a rank that reads its own cell may have to fetch it back.
#pragma once

#include <atomic>

#include "coll/collective.hpp"
#include "comm/locality.hpp"
#include "engine/progress/wait.hpp"
#include "engine/task/sequencer.hpp"
#include "transport/shm/arena.hpp"
#include "transport/shm/copy_policy.hpp"
#include "transport/shm/inbox.hpp"

namespace chorus {

class SharedArea final : Schedule::Condition, Pinned, public Pooled {
public:
    static constexpr Count small_cell = 240;
    static constexpr Count large_cell = 128 * KiB;
    static constexpr Count half_cell = large_cell / 2;

    /// How the ranks meet at a barrier.
    enum class Meeting : std::uint8_t {
        flags,    ///< A few ranks: each watches every other's flag.
        counter,  ///< They count themselves in, and the last releases all. Nobody has to run again for another's sake.
        tree,     ///< Leaders await their teams and release them, so that no cache line has many users.
    };

    /// A leader that is away computing would hold up a tree, so collectives that may overlap with that do without one.
    enum Purpose : bool { for_latency, for_overlap };

    explicit SharedArea(const Group& group, Purpose purpose = for_latency)
        : meeting(group.size() <= Locality::largest_team                         ? Meeting::flags
                  : purpose == for_latency && group.worker.tuning.level_by_level ? Meeting::tree
                                                                                 : Meeting::counter),
          group_(group),
          rank_(group.own_rank),
          size_(group.size()),
          purpose_(purpose) {}
    ~SharedArea();

    [[nodiscard]] const Group& group() const { return group_; }
    [[nodiscard]] Purpose purpose() const { return purpose_; }

    // Taking turns, and getting memory.

    /// Collectives use the shared area one at a time, in the order of their calls, which is the same on every rank.
    Sequencer::Number take_number(Schedule& schedule) { return sequencer_.take(schedule); }

    void end_use() {
        if (on_loan_) [[unlikely]]
            return_loan();
        sequencer_.end();
    }

    /// Held by an algorithm while it uses the area.
    class Use : Pinned {
    public:
        explicit Use(SharedArea& area) : area_(area) {}
        ~Use() { area_.end_use(); }

    private:
        SharedArea& area_;
    };

    /// Whether cells of `bytes` bytes exist. The largest that can is `large_cell`; more means as many rounds.
    [[nodiscard]] bool has_cells(Count bytes) const { return (bytes <= small_cell ? small_ : large_) != nullptr; }
    [[nodiscard]] bool ready(Sequencer::Number number, Count bytes) const {
        return sequencer_.is_current(number) && has_cells(bytes);
    }

    /// Waits for `number`, then has rank 0 take the memory if that is still to do. If it cannot, every rank knows.
    Task prepare(Collective coll, Sequencer::Number number, Count bytes);

    // Cells. Every rank passes the same `bytes`, which chooses the kind.

    /// This rank's cell for the coming barrier. Being the first to write a large one puts it in its NUMA domain.
    [[nodiscard]] std::byte* own_cell(Count bytes) const { return cell(round_ + 1, rank_, bytes); }

    /// A cell as it was written for the last barrier. Among more than two ranks, the large cells lie in rank order.
    [[nodiscard]] std::byte* cell(Rank rank, Count bytes) const { return cell(round_, rank, bytes); }
    [[nodiscard]] std::byte* coming_cell(Rank rank, Count bytes) const { return cell(round_ + 1, rank, bytes); }

    /// Packs `data` into a part of a cell for the coming barrier. Two ranks find their cells in their own caches.
    void fill(std::byte* place, const Buffer& data) const {
        if (size_ <= 2 || !CopyPolicy::suits(data)) return data.pack(place);
        group_.worker.shm.copy_policy.fill(place, data);
    }

    /// A shared area of two has one more large cell for each rank, outside the rounds.
    [[nodiscard]] std::byte* spare_cell(Rank rank) const { return large_ + (2 * Count{size_} + rank) * large_cell; }

    /// This rank's team in Locality::by_domain.
    [[nodiscard]] const Ranks& own_domain() const { return *own_domain_; }

    // Barriers.

    /// Combines the cells of a team, as they are for the current barrier, into `total`. That may be one of them.
    class Combiner {
    public:
        virtual void combine(const Ranks& team, std::byte* total) = 0;

    protected:
        ~Combiner() = default;
    };

    /// Awaits either a flag or a task.
    struct Barrier {
        [[nodiscard]] bool await_ready() const { return in_tree ? tree.await_ready() : released.await_ready(); }
        void await_suspend(std::coroutine_handle<> task) const {
            in_tree ? tree.await_suspend(task) : released.await_suspend(task);
        }
        void await_resume() const { tree.await_resume(); }

        bool in_tree;
        Schedule::Until released;
        Task tree;
    };

    /// Awaits all ranks. `note` is for others to check against their own idea of the message's size.
    [[nodiscard, gnu::always_inline]] Barrier barrier(const Collective& coll, Count note = 0) {
        if (meeting == Meeting::tree) return {true, {}, meet_in_tree(coll, note, 0, nullptr, nullptr)};
        if (arrive(note)) release();
        return {false, released(coll), {}};
    }

    /// A barrier that combines `bytes` of every cell on its way up, and leaves the result at `total` on every rank.
    /// Not for ranks that meet by a counter, and at most half a cell.
    Task meet_in_tree(Collective coll, Count note, Count bytes, Combiner* combiner, std::byte* total);

    /// The steps of a barrier without a tree. With a counter, the last to arrive can read every cell and write the
    /// summary before it releases the others, who read that until the next barrier. With flags, each rank releases.
    bool arrive(Count note) {
        SmallCell& own = head(++round_, rank_);
        own.note = note;
        expected_ = note <= small_cell ? note : 0;
        if (meeting == Meeting::flags) return true;
        observe(&own, 1, Access::write);
        observe(&header().arrivals, 1, Access::write);
        return header().arrivals.fetch_add(1) + 1 == round_ * size_;
    }
    void release() {
        (meeting == Meeting::flags ? head(round_, rank_).round : header().rounds_complete).store(round_);
        after_release();
    }
    bool holds() override {
        if (meeting != Meeting::flags) {
            observe(&header().rounds_complete, 1, Access::read);
            return header().rounds_complete.load() == round_;
        }
        const std::uint64_t round = round_;
        const Seat* own = seats_[rank_];
        for (const Seat* seat : seats_) {
            const SmallCell& theirs = seat->own[round % 2];
            if (seat == own || theirs.round.load() == round) continue;
            // The rest of its data then crosses between cores together with the flag, rather than after it.
            for (Count at = cache_line - offsetof(SmallCell, data); at < expected_; at += cache_line)
                __builtin_prefetch(&theirs.data[at]);
            return false;
        }
        return true;
    }
    [[nodiscard]] Schedule::Until released(const Collective& coll) { return coll.schedule().until(*this); }
    [[nodiscard]] std::byte* summary(Count bytes) const {
        return bytes <= small_cell ? header().summary.data() : cell(0, bytes);
    }

    [[nodiscard]] Count note_of(Rank rank) const { return head(round_, rank).note; }
    void check_note(const Collective& coll, Rank rank, Count expected) const {
        if (const Count note = note_of(rank); note != expected) coll.report_mismatch(rank, note, expected);
    }

    using Access = SharedMemoryObserver::Access;
    void observe(const void* address, Count bytes, Access access) const {
        if (observer_ != nullptr) [[unlikely]]
            observer_->accessed(address, bytes, access);
    }

    const Meeting meeting;

private:
    /// The flag shares a cache line with the start of the data.
    struct alignas(contention_distance) SmallCell {
        std::atomic<std::uint64_t> round;
        Count note;
        std::array<std::byte, small_cell> data;
    };

    /// Each flag has one writer.
    struct Seat {
        std::array<SmallCell, 2> own;  ///< In a tree, the flag says that the rank's whole subtree has arrived.

        /// A team's leader writes the one of its second member. That is free, as a rank is led in only one team.
        SmallCell release;
    };

    /// Followed by the seats.
    struct Header {
        alignas(contention_distance) std::atomic<std::uint64_t> arrivals;
        alignas(contention_distance) std::atomic<std::uint64_t> rounds_complete;
        alignas(std::max_align_t) std::array<std::byte, small_cell> summary;
        alignas(contention_distance) std::atomic<std::uint64_t> loans_ended;  ///< By each rank.
        std::atomic<int> departures;

        /// Of large cells, used alternately. They are here so that the last rank to depart can end them, even if it
        /// was aborted before it learnt of them.
        std::array<Arena::Lease, 2> leases;
    };

    [[nodiscard]] Count small_bytes() const { return Count{sizeof(Header)} + size_ * Count{sizeof(Seat)}; }
    [[nodiscard]] Count large_bytes() const { return (size_ == 2 ? 3 : 2) * Count{size_} * large_cell; }
    [[nodiscard]] Header& header() const { return *reinterpret_cast<Header*>(small_); }
    [[nodiscard]] Seat& seat(Rank rank) const { return *seats_[rank]; }
    [[nodiscard]] SmallCell& head(std::uint64_t round, Rank rank) const { return seat(rank).own[round % 2]; }
    [[nodiscard]] std::byte* cell(std::uint64_t round, Rank rank, Count bytes) const {
        if (bytes <= small_cell) return head(round, rank).data.data();
        // Two ranks take turns at each large cell, so that each fills the one that it has just read.
        const bool traded = size_ == 2 && round / 2 % 2 != 0;
        return large_ + (static_cast<Count>(round % 2) * size_ + (traded ? 1 - rank : rank)) * large_cell;
    }

    void find_own_teams();
    Task take_small_cells(Collective coll);
    Task take_large_cells(Collective coll, Count bytes);
    void return_loan();

    void after_release() const;

    class Flags;
    void raise(SmallCell& flag, const Ranks& watchers, std::size_t count) const;

    const Group& group_;
    SharedMemoryObserver* const observer_ = group_.worker.observers.shared_memory;
    Rank rank_;
    int size_;
    Purpose purpose_;
    PoolVector<Doorbell*> doorbells_;  ///< Of all its ranks, once it has memory.
    PoolVector<Seat*> seats_;          ///< By rank. Those of near ranks are on the same pages.
    PoolVector<const Ranks*> teams_;   ///< Those of the tree that this rank is in, from the bottom.
    const Ranks* own_domain_ = nullptr;
    std::byte* small_ = nullptr;
    std::byte* large_ = nullptr;
    bool refused_ = false;  ///< The arena had no small cells, so no more is asked of it.
    bool on_loan_ = false;  ///< The large cells are this collective's only.
    std::uint64_t leases_asked_ = 0;
    std::uint64_t loans_ = 0;
    std::uint64_t round_ = 0;
    Count expected_ = 0;  ///< How much of the others' small cells this round is likely to fill.
    Sequencer sequencer_;
};

template <auto read, class... Arguments>
Task after_barrier_later(Collective coll, Arguments... arguments) {
    const SharedArea::Use use(coll.area());
    co_await coll.area().released(coll);
    read(coll, arguments...);
}

/// For a plain function that has arrived at its only barrier: calls read(coll, arguments...) after that. If the others
/// are about to arrive as well, no coroutine is needed.
template <auto read>
Task after_barrier(const Collective& coll, const auto&... arguments) {
    SharedArea& area = coll.area();
    if (coll.schedule().caller == nullptr || !Waiter::holds_soon(coll.worker(), [&] { return area.holds(); }))
        return after_barrier_later<read>(coll, arguments...);
    const SharedArea::Use use(area);
    read(coll, arguments...);
    return {};
}

template <class... Arguments>
Task prepare_and_run(Collective coll, Sequencer::Number number, Count bytes, auto algorithm, auto fallback,
                     Arguments... arguments) {
    co_await coll.area().prepare(coll, number, bytes);
    if (coll.area().has_cells(bytes)) {
        co_await algorithm(coll, arguments...);
    } else {
        coll.area().end_use();
        co_await fallback(coll, arguments...);
    }
}

/// Starts `algorithm`, which needs cells of `bytes` bytes, once the earlier collectives have done with the area; or
/// `fallback` if there is no memory.
Task in_shared_area(const Collective& coll, Count bytes, auto algorithm, auto fallback, const auto&... arguments) {
    const Sequencer::Number number = coll.area().take_number(coll.schedule());
    if (coll.area().ready(number, bytes) && !coll.is_step()) [[likely]] {
        return algorithm(coll, arguments...);
    }
    return prepare_and_run(coll, number, bytes, algorithm, fallback, arguments...);
}

}  // namespace chorus
