// Groups: ordered sets of processes. A group never changes.
#pragma once

#include <span>

#include "comm/session.hpp"

namespace chorus {

class Group : public Object, public Pooled {
public:
    static constexpr Kind kind = Kind::group;
    using Members = PoolVector<PeerId>;

    Group(Worker& worker, Members members, Ref<Session> session);

    [[nodiscard]] int size() const { return size_; }
    PeerId operator[](Rank rank) const { return members[rank]; }

    /// The members with these ranks, in that order.
    [[nodiscard]] Ref<Group> select(std::span<const Rank> ranks) const;

    /// For each member, its rank in `other`, or undefined.
    [[nodiscard]] std::vector<Rank> ranks_in(const Group& other) const;

    /// Whether every member is on this node.
    [[nodiscard]] bool shares_memory() const;

    [[nodiscard]] ProcessId identity_at(Rank rank) const { return worker.peers.identity_of(members[rank]); }

    /// The same on every process.
    [[nodiscard]] std::uint64_t fingerprint() const;

    Worker& worker;
    const Members members;
    const Rank own_rank;         ///< Or undefined.
    const Ref<Session> session;  ///< Null in the world model.

private:
    const int size_ = static_cast<int>(members.size());
};

/// Ranks [first, first + count) of this job.
Ref<Group> job_ranks(Worker& worker, Rank first, int count, Ref<Session> session = {});

Comparison compare(const Group& left, const Group& right);
Ref<Group> union_of(const Group& left, const Group& right);
Ref<Group> intersection_of(const Group& left, const Group& right);
Ref<Group> difference_of(const Group& left, const Group& right);

}  // namespace chorus
