#include "comm/group.hpp"

#include <numeric>

#include "comm/locality.hpp"
#include "comm/node_layout.hpp"

namespace chorus {
namespace {

/// The ranks in `group` of the members that `other` has too, in order.
std::vector<Rank> ranks_shared(const Group& group, const Group& other) {
    std::vector<Rank> ranks;
    if (other.size() < group.size()) {
        for (const PeerId member : other.members) ranks.push_back(group.rank_of(member));
        std::erase(ranks, undefined);
        std::ranges::sort(ranks);
    } else {
        for (Rank rank = 0; rank < group.size(); ++rank) {
            if (other.rank_of(group[rank]) != undefined) ranks.push_back(rank);
        }
    }
    return ranks;
}

}  // namespace

[[gnu::flatten]] Group::Group(Worker& worker, RangeList members, Ref<Session> session)
    : Object(kind),
      worker(worker),
      members(std::move(members)),
      own_rank(this->members.index_of(worker.job.rank).value_or(undefined)),
      session(std::move(session)) {
    if (size_ > 256 + 8 * this->members.range_count()) return;
    table_.resize(size_);
    std::ranges::copy(this->members, table_.begin());
}

Group::~Group() = default;

PeerId Group::member_at(Rank rank) const { return members[rank]; }

Rank Group::rank_of(PeerId peer) const {
    // Sorting takes time for each member, so it waits until searching the ranges has taken as long.
    if (members.range_count() > 16) ranges_searched_ += members.range_count();
    if (members.range_count() <= 16 || ranges_searched_ < size_) return members.index_of(peer).value_or(undefined);
    const auto member = [this](Rank rank) { return (*this)[rank]; };
    if (sorted_.empty()) {
        sorted_.resize(size_);
        std::iota(sorted_.begin(), sorted_.end(), 0);
        std::ranges::sort(sorted_, {}, member);
    }
    const auto found = std::ranges::lower_bound(sorted_, peer, {}, member);
    return found != sorted_.end() && member(*found) == peer ? *found : undefined;
}

Ref<Group> Group::select(const RangeList& ranks) const { return make<Group>(worker, members.select(ranks), session); }

Ref<Group> Group::without(std::vector<Rank> ranks) const {
    std::ranges::sort(ranks);
    ranks.push_back(size_);
    RangeList kept;
    Rank next = 0;
    for (const Rank rank : ranks) {
        kept.append(next, rank - next);
        next = rank + 1;
    }
    return select(kept);
}

bool Group::shares_memory() const {
    return std::ranges::all_of(members, [&](PeerId member) { return worker.peers.shares_memory_with(member); });
}

const NodeLayout& Group::layout() const {
    if (!layout_) layout_ = std::make_unique<NodeLayout>(*this);
    return *layout_;
}

const Locality& Group::locality() const {
    if (!locality_) locality_ = std::make_unique<Locality>(*this);
    return *locality_;
}

bool Group::has_guests() const {
    return std::ranges::any_of(members.ranges(),
                               [&](const auto& range) { return worker.peers.is_guest(range.most()); });
}

std::vector<JobRanks> Group::identities() const {
    if (size_ > 0 && !has_guests()) return {{worker.job.id, members}};
    std::vector<JobRanks> parts;
    for (const PeerId member : members) {
        const ProcessId identity = worker.peers.identity_of(member);
        if (parts.empty() || parts.back().job != identity.job) parts.push_back({identity.job});
        parts.back().ranks.push_back(static_cast<Rank>(identity.rank));
    }
    return parts;
}

std::uint64_t Group::fingerprint() const {
    std::uint64_t hash = 0;
    for (const auto& [job, ranks] : identities()) {
        for (const RangeList::Range& range : ranks.ranges())
            hash = mix(mix(mix(mix(hash, job), range.first), range.stride), range.count);
    }
    return hash;
}

Ref<Group> job_ranks(Worker& worker, Rank first, int count, Ref<Session> session) {
    return make<Group>(worker, RangeList(first, count), std::move(session));
}

int count_shared(const Group& left, const Group& right) {
    const Count pairs_of_ranges = Count{left.members.range_count()} * right.members.range_count();
    if (pairs_of_ranges <= std::min(left.size(), right.size())) return left.members.count_shared(right.members);
    return static_cast<int>(ranks_shared(left, right).size());
}

Comparison compare(const Group& left, const Group& right) {
    if (left.members == right.members) return Comparison::ident;
    const bool same_set = left.size() == right.size() && count_shared(left, right) == left.size();
    return same_set ? Comparison::similar : Comparison::unequal;
}

Ref<Group> union_of(const Group& left, const Group& right) {
    RangeList members = left.members;
    members.append(count_shared(left, right) == 0 ? right.members : difference_of(right, left)->members);
    return make<Group>(left.worker, std::move(members), left.session ? left.session : right.session);
}

Ref<Group> intersection_of(const Group& left, const Group& right) {
    return left.select(RangeList(ranks_shared(left, right)));
}

Ref<Group> difference_of(const Group& left, const Group& right) { return left.without(ranks_shared(left, right)); }

}  // namespace chorus
