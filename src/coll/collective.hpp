// What an algorithm is written in terms of: its place among the ranks, and a few ways to communicate.
#pragma once

#include "comm/comm.hpp"
#include "datatype/reduction.hpp"

namespace chorus {

class SharedArea;

/// One rank's part in one collective. Between two ranks, its messages match in the order in which they are posted.
/// Empty messages are skipped on both sides, and so are those for proc_null.
class Collective {
public:
    Collective(Schedule& schedule, const Comm& comm, int tag, SharedArea* area = nullptr, unsigned run = 0)
        : schedule_(&schedule),
          comm_(&comm),
          partners_(comm.partners.get()),
          area_(area),
          context_(comm.context(Channel::collective)),
          tag_(tag),
          rank_(comm.rank()),
          run_(run) {}

    /// Not trivial, so that an algorithm's argument is passed by address. GCC would else write it twice, and reading
    /// the first copy stalls until the stores before it are done.
    Collective(const Collective& other);
    Collective& operator=(const Collective&) = default;

    [[nodiscard]] const Comm& comm() const { return *comm_; }
    [[nodiscard]] Worker& worker() const { return schedule_->worker; }
    [[nodiscard]] Schedule& schedule() const { return *schedule_; }
    [[nodiscard]] SharedArea& area() const { return *area_; }

    /// On an intercommunicator, the rank is in the local group, and the size and all other ranks are the remote one's.
    [[nodiscard]] Rank rank() const { return rank_; }
    [[nodiscard]] int size() const { return partners_->size(); }
    [[nodiscard]] Rank right(int steps) const { return wrapped(rank_ + steps); }
    [[nodiscard]] Rank left(int steps) const { return wrapped(rank_ + size() - steps); }

    /// For algorithms that double a distance. Among a power of two ranks, both are one partner. That takes half the
    /// connections, and over TCP each message carries the acknowledgement of the other.
    [[nodiscard]] Rank ahead(int distance) const { return pairs_up() ? rank_ ^ distance : right(distance); }
    [[nodiscard]] Rank behind(int distance) const { return pairs_up() ? rank_ ^ distance : left(distance); }

    /// The same collective, within the local group of an intercommunicator. On any other, it is a second channel.
    [[nodiscard]] Collective local() const {
        Collective within = *this;
        within.partners_ = comm_->group.get();
        within.context_ = comm_->context(Channel::local_collective);
        return within;
    }

    /// A step of the same collective, among the ranks of `part`. Its task may be made long before it is to run.
    [[nodiscard]] Collective step_on(const Comm& part) const {
        Collective step(*schedule_, part, tag_, area_);
        step.is_step_ = true;
        return step;
    }
    [[nodiscard]] bool is_step() const { return is_step_; }

    /// The same collective, for a task that `other` runs.
    [[nodiscard]] Collective run_by(Schedule& other) const {
        Collective moved = *this;
        moved.schedule_ = &other;
        return moved;
    }

    /// The same collective, for messages that may overtake those of its last run.
    [[nodiscard]] Collective apart_from_other_runs() const {
        Collective apart = *this;
        apart.context_ ^= mix(context_, run_) << channel_bits;
        return apart;
    }

    [[nodiscard]] Envelope envelope_from(Rank source) const { return {context_, source, tag_}; }

    void post_send(const Buffer& data, Rank to) const {
        if (!data.empty() && to != proc_null) schedule_->send(endpoint_at(to), {context_, rank_, tag_}, data);
    }

    /// The same for some data and a real rank. Says whether the buffer may be reused already.
    [[nodiscard]] bool post_send_and_test(const Buffer& data, Rank to) const {
        return schedule_->send_and_test(endpoint_at(to), {context_, rank_, tag_}, data);
    }

    /// The message must fill the buffer, or stale bytes would be combined or passed on as data.
    void post_receive(const Buffer& buffer, Rank from) const {
        if (!buffer.empty() && from != proc_null)
            schedule_->receive({context_, from, tag_}, buffer, is_step_ ? Fit::exact_in_step : Fit::exact);
    }

    /// For a block on its way straight from its owner to its place. Programs often give that more room than it needs.
    /// In a step the size has to be exact, because the block is passed on.
    void post_receive_up_to(const Buffer& room, Rank from) const {
        if (!room.empty() && from != proc_null)
            schedule_->receive({context_, from, tag_}, room, is_step_ ? Fit::exact_in_step : Fit::up_to);
    }

    /// Completes the receive that this rank has posted for a message from `source`, whose data has come another way.
    void post_on_behalf_of(Rank source, const Buffer& data) const {
        schedule_->send(endpoint_at(rank_), envelope_from(source), data);
    }

    /// A message with no data, which is not skipped.
    void post_signal(Rank to) const { schedule_->send(endpoint_at(to), {context_, rank_, tag_}, {}); }
    void expect_signal(Rank from) const { schedule_->receive({context_, from, tag_}, {}); }

    /// Awaits everything posted so far, or all but `most`. An algorithm need not do so at its end.
    [[nodiscard]] Schedule::Pending wait(int most = 0) const { return schedule_->pending(most); }

    // Each of these also awaits what was posted before it.
    [[nodiscard]] Schedule::Pending send(const Buffer& data, Rank to) const {
        return exchange(data, to, {}, proc_null);
    }
    [[nodiscard]] Schedule::Pending receive(const Buffer& buffer, Rank from) const {
        return exchange({}, proc_null, buffer, from);
    }
    [[nodiscard]] Schedule::Pending exchange(const Buffer& data, Rank to, const Buffer& buffer, Rank from) const {
        post_send(data, to);
        post_receive(buffer, from);
        return wait();
    }

    /// This rank's message to itself, which like any other is an error if it does not fit.
    void copy_own(const Buffer& from, const Buffer& to) const {
        if (from.size() > to.size()) report_mismatch(rank_, from.size(), to.size());
        if (from.size() > max_payload) return copy_between_frames(from, to);
        copy(from, to);
    }

    [[gnu::cold]] void report_mismatch(Rank from, Count sent, Count expected) const;

private:
    [[nodiscard]] Endpoint& endpoint_at(Rank rank) const { return worker().endpoints[(*partners_)[rank]]; }

    [[nodiscard]] bool pairs_up() const { return (size() & (size() - 1)) == 0; }

    /// A division is slow, and seldom needed.
    [[nodiscard]] Rank wrapped(int place) const {
        if (place >= size()) place -= size();
        return place < size() ? place : place % size();
    }

    /// Keeps the transfers that have been posted going meanwhile.
    void copy_between_frames(Buffer from, Buffer to) const;

    Schedule* schedule_;
    const Comm* comm_;
    const Group* partners_;
    SharedArea* area_;
    Context context_;
    int tag_;
    Rank rank_;
    unsigned run_;  ///< How often a persistent collective has been started before.
    bool is_step_ = false;
};

inline Collective::Collective(const Collective&) = default;

/// A task that runs beside the collective's own, and waits only for its own messages. To the collective it is one more
/// pending operation, which has to be awaited before this is destroyed or started again. It must not call the program.
class Branch : Pinned {
public:
    /// See Schedule::unattended.
    enum Attendance : bool { attended, unattended };

    Branch(const Collective& coll, Attendance attendance) : trunk_(coll), schedule_(coll.worker()) {
        schedule_.unattended = attendance;
    }

    /// `make_task` gets the branch's Collective.
    void start(auto make_task) {
        schedule_.start([&] { return make_task(trunk_.run_by(schedule_)); });
        if (!schedule_.done()) return trunk_.schedule().include(schedule_);
        if (schedule_.aborted()) trunk_.schedule().abort(schedule_.status.error);
        trunk_.schedule().record(schedule_.status.error);
    }

private:
    Collective trunk_;
    Schedule schedule_;
};

/// A buffer for each rank.
class Blocks {
public:
    Blocks() = default;

    /// Consecutive blocks of `block_size` bytes. Those that pass the end of `whole` are cut short.
    Blocks(const Buffer& whole, Count block_size) : whole_(whole), block_size_(block_size), step_(block_size) {}

    /// `each` outlives the collective.
    explicit Blocks(const Buffer* each) : each_(each) {}

    /// The same buffer for every rank.
    static Blocks repeating(const Buffer& buffer) {
        Blocks blocks(buffer, buffer.size());
        blocks.step_ = 0;
        return blocks;
    }

    Buffer operator[](Rank rank) const {
        return each_ != nullptr ? each_[rank] : whole_.slice(rank * step_, block_size_);
    }

    [[nodiscard]] Count total_size(int ranks) const {
        Count total = 0;
        for (Rank rank = 0; rank < ranks; ++rank) total += (*this)[rank].size();
        return total;
    }

    bool operator==(const Blocks&) const = default;

private:
    Buffer whole_;
    Count block_size_ = 0;
    Count step_ = 0;
    const Buffer* each_ = nullptr;
};

/// How the elements of an array are shared among ranks, in rank order.
class Partition {
public:
    /// `each` elements a rank, as far as the array goes.
    explicit Partition(Count each) : each_(each) {}
    /// Rank r has elements [bounds[r], bounds[r + 1]). `bounds` outlives the collective.
    explicit Partition(const Count* bounds) : bounds_(bounds) {}
    static Partition even(Count count, int ranks) { return Partition(divide_up(count, ranks)); }

    [[nodiscard]] Count first(Rank rank) const { return bounds_ != nullptr ? bounds_[rank] : rank * each_; }
    [[nodiscard]] Array of(const Array& array, Rank rank) const {
        return array.part(first(rank), first(rank + 1) - first(rank));
    }

    [[nodiscard]] Count longest(const Array& array, int ranks) const {
        Count most = 0;
        for (Rank rank = 0; rank < ranks; ++rank) most = std::max(most, of(array, rank).count);
        return most;
    }

    /// The parts, for Blocks to refer to.
    [[nodiscard]] PoolVector<Buffer> buffers(const Array& array, int ranks) const {
        PoolVector<Buffer> parts(ranks);
        for (Rank rank = 0; rank < ranks; ++rank) parts[rank] = of(array, rank);
        return parts;
    }

private:
    Count each_ = 0;
    const Count* bounds_ = nullptr;
};

/// The size of the pieces that pipelines pass on, and that bounds their scratch memory.
inline constexpr Count segment_bytes = 128 * KiB;

inline Count elements_per_segment(const Array& array) {
    return std::max<Count>(segment_bytes / std::max<Count>(array.type->size(), 1), 1);
}

}  // namespace chorus
