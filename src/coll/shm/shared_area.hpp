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

    explicit SharedArea(const Group& group) : group_(group), rank_(group.own_rank), size_(group.size()) {}
    ~SharedArea();

    [[nodiscard]] const Group& group() const { return group_; }

    /// Collectives use the shared area one at a time, in the order of their calls, which is the same on every rank.
    Sequencer::Number take_number(Schedule& schedule) { return sequencer_.take(schedule); }

    void end_use() { sequencer_.end(); }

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

    /// This rank's cell for the coming barrier. Every rank passes the same `bytes`, which chooses the kind of cell.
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

    /// Awaits all ranks. `note` is for others to check against their own idea of the message's size.
    [[nodiscard]] Schedule::Until barrier(const Collective& coll, Count note = 0) {
        if (arrive(note)) release();
        return released(coll);
    }

    /// The steps of a barrier. If ranks are counted in, the last to arrive can read every cell and write the summary
    /// before it releases the others, who read that until the next barrier. Else each rank releases.
    [[nodiscard]] bool counts_in() const { return size_ > most_ranks_with_flags; }
    bool arrive(Count note) {
        head(++round_, rank_).note = note;
        return !counts_in() || header().arrivals.fetch_add(1) + 1 == round_ * size_;
    }
    void release() {
        (counts_in() ? header().rounds_complete : head(round_, rank_).round).store(round_);
        after_release();
    }
    bool holds() override {
        if (counts_in()) return header().rounds_complete.load() == round_;
        for (Rank rank = 0; rank < size_; ++rank) {
            if (rank != rank_ && head(round_, rank).round.load() != round_) return false;
        }
        return true;
    }
    [[nodiscard]] Schedule::Until released(const Collective& coll) { return coll.schedule().until(*this); }
    [[nodiscard]] std::byte* summary() const { return header().summary.data(); }

    void check_note(const Collective& coll, Rank rank, Count expected) const {
        if (const Count note = head(round_, rank).note; note != expected) coll.report_mismatch(rank, note, expected);
    }

private:
    /// Up to this many ranks, each watches every other's flag, which shares a cache line with the start of its small
    /// cell. More ranks count themselves in, and watch one word.
    static constexpr int most_ranks_with_flags = 4;

    struct alignas(contention_distance) SmallCell {
        std::atomic<std::uint64_t> round;
        Count note;
        std::array<std::byte, small_cell> data;
    };

    /// Followed by the small cells.
    struct Header {
        alignas(contention_distance) std::atomic<std::uint64_t> arrivals;
        alignas(contention_distance) std::atomic<std::uint64_t> rounds_complete;
        std::atomic<int> departures;
        Arena::Offset
            large_cells;  ///< The last rank to depart frees them, even if it was aborted before it heard of them.
        alignas(std::max_align_t) std::array<std::byte, small_cell> summary;
    };

    [[nodiscard]] Count small_bytes() const {
        return Count{sizeof(Header)} + 2 * Count{size_} * Count{sizeof(SmallCell)};
    }
    [[nodiscard]] Count large_bytes() const { return (size_ == 2 ? 3 : 2) * Count{size_} * large_cell; }
    [[nodiscard]] Header& header() const { return *reinterpret_cast<Header*>(small_); }
    [[nodiscard]] Count index(std::uint64_t round, Rank rank) const {
        return static_cast<Count>(round % 2) * size_ + rank;
    }
    [[nodiscard]] SmallCell& head(std::uint64_t round, Rank rank) const {
        return reinterpret_cast<SmallCell*>(&header() + 1)[index(round, rank)];
    }
    [[nodiscard]] std::byte* cell(std::uint64_t round, Rank rank, Count bytes) const {
        if (bytes <= small_cell) return head(round, rank).data.data();
        // Two ranks take turns at each large cell, so that each fills the one that it has just read.
        const bool traded = size_ == 2 && round / 2 % 2 != 0;
        return large_ + index(round, traded ? 1 - rank : rank) * large_cell;
    }

    void after_release() const;

    const Group& group_;
    Rank rank_;
    int size_;
    PoolVector<Doorbell*> doorbells_;  ///< Of all its ranks, once it has memory.
    std::byte* small_ = nullptr;
    std::byte* large_ = nullptr;
    bool refused_ = false;  ///< The arena was full, so no more is asked of it.
    std::uint64_t round_ = 0;
    Sequencer sequencer_;
};

Task after_barrier_later(Collective coll, auto read) {
    const SharedArea::Use use(coll.area());
    co_await coll.area().released(coll);
    read();
}

/// For a plain function that has arrived at its only barrier: calls `read` after that. If the others are
/// about to arrive as well, no coroutine is needed.
Task after_barrier(const Collective& coll, const auto& read) {
    SharedArea& area = coll.area();
    if (coll.schedule().caller == nullptr || !Waiter::holds_soon(coll.worker(), [&] { return area.holds(); }))
        return after_barrier_later(coll, read);
    const SharedArea::Use use(area);
    read();
    return {};
}

template <class... Arguments>
Task prepare_and_run(Collective coll, Sequencer::Number number, Count bytes,
                     Task (*algorithm)(Collective, Arguments...), Task (*fallback)(Collective, Arguments...),
                     Arguments... arguments) {
    co_await coll.area().prepare(coll, number, bytes);
    const bool has_cells = coll.area().has_cells(bytes);
    if (!has_cells) coll.area().end_use();
    co_await (has_cells ? algorithm : fallback)(coll, arguments...);
}

/// Starts `algorithm`, which needs cells of `bytes` bytes, once the earlier collectives have done with the area; or
/// `fallback` if there is no memory.
template <class... Arguments>
Task in_shared_area(Collective coll, Count bytes, Task (*algorithm)(Collective, Arguments...),
                    Task (*fallback)(Collective, Arguments...), Arguments... arguments) {
    const Sequencer::Number number = coll.area().take_number(coll.schedule());
    if (coll.area().ready(number, bytes) && !coll.is_step()) [[likely]] {
        return algorithm(coll, arguments...);
    }
    return prepare_and_run(coll, number, bytes, algorithm, fallback, arguments...);
}

}  // namespace chorus
