#include "construct/communicators.hpp"

#include <map>

#include "coll/operations.hpp"
#include "coll/selection.hpp"

namespace chorus {
namespace {

struct Wish {
    int color;
    int key;
};

/// The members that wish for `color`, by key and then by rank.
Ref<Group> group_of_color(const Group& group, std::span<const Wish> wishes, int color) {
    PoolVector<Rank> ranks;
    ranks.reserve(wishes.size());
    for (Rank rank = 0; rank < group.size(); ++rank) {
        if (wishes[rank].color == color && color != undefined) ranks.push_back(rank);
    }
    std::ranges::sort(ranks, {}, [&](Rank rank) { return std::pair(wishes[rank].key, rank); });
    return group.select(ranks);
}

}  // namespace

Ref<Comm> child_of(Comm& parent, Ref<Group> group, const Ref<Group>& remote_group) {
    // Children that are made together may share a lineage, because they share no process.
    const std::uint64_t lineage = parent.next_child();
    if (group->own_rank == undefined || (remote_group && remote_group->size() == 0)) return {};
    Ref<Comm> child = make<Comm>(lineage, std::move(group), remote_group);
    child->error_handler = parent.error_handler;
    return child;
}

Ref<Comm> duplicate(Comm& parent) {
    Ref<Comm> copy = child_of(parent, parent.group, parent.inter() ? parent.partners : nullptr);
    copy->topology = parent.topology;
    parent.attributes.copy_to(parent, copy->attributes, *copy);
    return copy;
}

Ref<Comm> split(Comm& parent, int color, int key) {
    const Wish own{color, key};
    PoolVector<Wish> partners(parent.partners->size());
    run_blocking(parent, coll::allgather, {.bytes = sizeof own}, bytes_of(own),
                 Blocks(bytes_of_all(partners), sizeof own));
    if (!parent.inter()) return child_of(parent, group_of_color(*parent.group, partners, color));

    PoolVector<Wish> locals(parent.size());
    run_blocking(parent, [&](const Collective& coll) {
        return coll::allgather_bruck(coll.local(), bytes_of(own), Blocks(bytes_of_all(locals), sizeof own));
    });
    return child_of(parent, group_of_color(*parent.group, locals, color),
                    group_of_color(*parent.partners, partners, color));
}

Ref<Comm> create(Comm& parent, Group& group) {
    if (parent.inter()) return split(parent, group.own_rank != undefined ? 0 : undefined, group.own_rank);
    return child_of(parent, group);
}

Ref<Comm> create_from_group(Group& group, std::uint64_t label) {
    // Every member has made the same number of communicators with this group and label.
    static Immortal<std::map<std::uint64_t, std::uint64_t>> made_before;
    if (group.own_rank == undefined) return {};
    const std::uint64_t origin = mix(group.fingerprint(), label);
    return make<Comm>(mix(origin, (*made_before)[origin]++), group);
}

Ref<Comm> merge(Comm& intercomm, bool high) {
    PoolVector<char> remote_high(intercomm.partners->size());
    run_blocking(intercomm, coll::allgather, {.bytes = 1}, bytes_of(high), Blocks(bytes_of_all(remote_high), 1));
    const Group& local = *intercomm.group;
    const Group& remote = *intercomm.partners;
    const bool local_first =
        std::pair(high, identity_of(local[0])) < std::pair(remote_high[0] != 0, identity_of(remote[0]));
    return child_of(intercomm, local_first ? union_of(local, remote) : union_of(remote, local));
}

std::uint64_t fingerprint_of(std::string_view label) {
    std::uint64_t hash = label.size();
    for (const char letter : label) hash = mix(hash, static_cast<unsigned char>(letter));
    return hash;
}

}  // namespace chorus
