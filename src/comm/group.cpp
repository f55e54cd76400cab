#include "comm/group.hpp"

#include <numeric>

namespace chorus {
namespace {

Rank own_rank_among(const Group::Members& members, Rank rank_in_job) {
    const auto found = std::ranges::find(members, rank_in_job);
    return found != members.end() ? static_cast<Rank>(found - members.begin()) : undefined;
}

Ref<Group> filter(const Group& group, const Group& other, bool keep_shared) {
    const std::vector<Rank> in_other = group.ranks_in(other);
    std::vector<Rank> kept;
    for (Rank rank = 0; rank < group.size(); ++rank) {
        if ((in_other[rank] != undefined) == keep_shared) kept.push_back(rank);
    }
    return group.select(kept);
}

}  // namespace

Group::Group(Worker& worker, Members members, Ref<Session> session)
    : Object(kind),
      worker(worker),
      members(std::move(members)),
      own_rank(own_rank_among(this->members, worker.job.rank)),
      session(std::move(session)) {}

Ref<Group> Group::select(std::span<const Rank> ranks) const {
    Members selected(ranks.size());
    std::ranges::transform(ranks, selected.begin(), [&](Rank rank) { return members[rank]; });
    return make<Group>(worker, std::move(selected), session);
}

std::vector<Rank> Group::ranks_in(const Group& other) const {
    std::vector<Rank> rank_of_peer(worker.peers.size(), undefined);
    for (Rank rank = 0; rank < other.size(); ++rank) rank_of_peer[other[rank]] = rank;
    std::vector<Rank> ranks(members.size());
    std::ranges::transform(members, ranks.begin(), [&](PeerId member) { return rank_of_peer[member]; });
    return ranks;
}

bool Group::shares_memory() const {
    return std::ranges::all_of(members, [&](PeerId member) { return worker.peers.shares_memory_with(member); });
}

std::uint64_t Group::fingerprint() const {
    std::uint64_t hash = 0;
    for (const PeerId member : members) hash = mix(hash, fingerprint_of(worker.peers.identity_of(member)));
    return hash;
}

Ref<Group> job_ranks(Worker& worker, Rank first, int count, Ref<Session> session) {
    Group::Members members(count);
    std::iota(members.begin(), members.end(), first);
    return make<Group>(worker, std::move(members), std::move(session));
}

Comparison compare(const Group& left, const Group& right) {
    if (left.members == right.members) return Comparison::ident;
    const bool same_set = left.size() == right.size() && std::ranges::count(left.ranks_in(right), undefined) == 0;
    return same_set ? Comparison::similar : Comparison::unequal;
}

Ref<Group> union_of(const Group& left, const Group& right) {
    Group::Members members = left.members;
    const Ref<Group> added = difference_of(right, left);
    members.insert(members.end(), added->members.begin(), added->members.end());
    return make<Group>(left.worker, std::move(members), left.session ? left.session : right.session);
}

Ref<Group> intersection_of(const Group& left, const Group& right) { return filter(left, right, true); }
Ref<Group> difference_of(const Group& left, const Group& right) { return filter(left, right, false); }

}  // namespace chorus
