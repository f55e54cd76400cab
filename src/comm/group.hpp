// Groups: ordered sets of processes. A group never changes.
#pragma once

#include <memory>
#include <span>

#include "comm/session.hpp"
#include "process/range_list.hpp"

namespace chorus {

class Locality;
class NodeLayout;

/// Members of a group that follow each other and are of one job, by their ranks there.
struct JobRanks {
    std::uint64_t job = 0;
    RangeList ranks;
    auto fields() { return std::tie(job, ranks); }
};

class Group : public Object, public Pooled {
public:
    static constexpr Kind kind = Kind::group;

    Group(Worker& worker, RangeList members, Ref<Session> session);
    ~Group() override;

    [[nodiscard]] int size() const { return size_; }
    PeerId operator[](Rank rank) const { return table_.data() != nullptr ? table_[rank] : member_at(rank); }

    /// Or undefined.
    [[nodiscard]] Rank rank_of(PeerId peer) const;

    /// The members with these ranks, in that order.
    [[nodiscard]] Ref<Group> select(const RangeList& ranks) const;

    /// The members with other ranks than these.
    [[nodiscard]] Ref<Group> without(std::vector<Rank> ranks) const;

    /// Whether every member is on this node.
    [[nodiscard]] bool shares_memory() const;

    /// Worked out at the first call. This process is a member.
    [[nodiscard]] const NodeLayout& layout() const;

    /// Likewise, for a group that shares memory.
    [[nodiscard]] const Locality& locality() const;

    [[nodiscard]] ProcessId identity_at(Rank rank) const { return worker.peers.identity_of((*this)[rank]); }

    /// Whether a member is of another job.
    [[nodiscard]] bool has_guests() const;

    /// These two are the same on every process. Without guests, they take time for each range, not for each member.
    [[nodiscard]] std::vector<JobRanks> identities() const;
    [[nodiscard]] std::uint64_t fingerprint() const;

    Worker& worker;
    const RangeList members;     ///< Their PeerIds.
    const Rank own_rank;         ///< Or undefined.
    const Ref<Session> session;  ///< Null in the world model.

private:
    /// Out of line, so that the many callers of operator[] keep their registers.
    [[nodiscard, gnu::pure, gnu::cold]] PeerId member_at(Rank rank) const;

    const int size_ = members.size();
    PoolVector<PeerId> table_;         ///< The members again, if that takes little more room than their ranges.
    mutable PoolVector<Rank> sorted_;  ///< The ranks in the order of their PeerIds, once rank_of() has needed that.
    mutable Count ranges_searched_ = 0;
    mutable std::unique_ptr<const NodeLayout> layout_;
    mutable std::unique_ptr<const Locality> locality_;
};

/// Ranks [first, first + count) of this job.
Ref<Group> job_ranks(Worker& worker, Rank first, int count, Ref<Session> session = {});

// With a small group, these take little time however large the other is.
int count_shared(const Group& left, const Group& right);
Comparison compare(const Group& left, const Group& right);
Ref<Group> union_of(const Group& left, const Group& right);
Ref<Group> intersection_of(const Group& left, const Group& right);
Ref<Group> difference_of(const Group& left, const Group& right);

}  // namespace chorus
