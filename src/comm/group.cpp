#include "comm/group.hpp"

#include <numeric>

namespace chorus {
namespace {

Rank own_rank_among(const Group::Members& members) {
    if (members.empty()) return undefined;  // MPI_GROUP_EMPTY needs no job.
    const auto found = std::ranges::find(members, job().rank);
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

Group::Group(Members members, Ref<Session> session)
    : Object(kind), members(std::move(members)), own_rank(own_rank_among(this->members)), session(std::move(session)) {}

Ref<Group> Group::select(std::span<const Rank> ranks) const {
    Members selected(ranks.size());
    std::ranges::transform(ranks, selected.begin(), [&](Rank rank) { return members[rank]; });
    return make<Group>(std::move(selected), session);
}

std::vector<Rank> Group::ranks_in(const Group& other) const {
    std::vector<Rank> rank_of_peer(peer_table->size(), undefined);
    for (Rank rank = 0; rank < other.size(); ++rank) rank_of_peer[other[rank]] = rank;
    std::vector<Rank> ranks(members.size());
    std::ranges::transform(members, ranks.begin(), [&](PeerId member) { return rank_of_peer[member]; });
    return ranks;
}

std::uint64_t Group::fingerprint() const {
    std::uint64_t hash = 0;
    for (const PeerId member : members) hash = mix(hash, fingerprint_of(identity_of(member)));
    return hash;
}

Ref<Group> job_ranks(Rank first, int count, Ref<Session> session) {
    Group::Members members(count);
    std::iota(members.begin(), members.end(), first);
    return make<Group>(std::move(members), std::move(session));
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
    return make<Group>(std::move(members), left.session ? left.session : right.session);
}

Ref<Group> intersection_of(const Group& left, const Group& right) { return filter(left, right, true); }
Ref<Group> difference_of(const Group& left, const Group& right) { return filter(left, right, false); }

}  // namespace chorus
