#include "construct/communicators.hpp"

#include "coll/combine.hpp"
#include "coll/operations.hpp"
#include "coll/roll_call.hpp"
#include "coll/select/selection.hpp"

namespace chorus {
namespace {

struct Wish {
    int color;
    int key;
};

/// The members that wish for `color`, by key and then by rank.
[[gnu::flatten]] Ref<Group> group_of_color(const Group& group, std::span<const Wish> wishes, int color) {
    PoolVector<Rank> ranks;
    ranks.reserve(wishes.size());
    for (Rank rank = 0; rank < group.size(); ++rank) {
        if (wishes[rank].color == color && color != undefined) ranks.push_back(rank);
    }
    std::ranges::sort(ranks, {}, [&](Rank rank) { return std::pair(wishes[rank].key, rank); });
    for (Rank& rank : ranks) rank = group[rank];
    return make<Group>(group.worker, RangeList(ranks), group.session);
}

/// The ranks of these runs, by key and then by rank.
RangeList in_order_of_keys(std::vector<RollCall::Run> runs) {
    using Run = RollCall::Run;
    const auto order_at = [](const Run& run, int place) { return std::pair(run.key_at(place), run.rank_at(place)); };
    const auto lowest = [&](const Run& run) { return std::min(order_at(run, 0), order_at(run, run.count - 1)); };
    const auto interleave = [&](const Run& run, const Run& next) {
        return std::max(order_at(run, 0), order_at(run, run.count - 1)) > lowest(next);
    };
    std::ranges::sort(runs, {}, lowest);
    RangeList ranks;
    if (std::ranges::adjacent_find(runs, interleave) == runs.end()) {
        for (const Run& run : runs)
            ranks.append(lowest(run).second, run.count, run.key_stride < 0 ? -run.stride : run.stride);
        return ranks;
    }
    std::vector<std::pair<Count, Rank>> members;
    for (const Run& run : runs) {
        for (int place = 0; place < run.count; ++place) members.push_back(order_at(run, place));
    }
    std::ranges::sort(members);
    for (const auto& [key, rank] : members) ranks.push_back(rank);
    return ranks;
}

Task call_roll(Collective coll, RollCall* roll_call) {
    co_await roll_call->tell_keepers(coll);
    co_await roll_call->tell_callers(coll);
}

/// Those of `runs` that fall among the `size` ranks from `first` on, counted from there.
std::vector<RollCall::Run> runs_within(std::span<const RollCall::Run> runs, Rank first, int size) {
    std::vector<RollCall::Run> within;
    for (const RollCall::Run& run : runs) {
        const auto count_below = [&](Rank rank) {
            return static_cast<int>(
                std::min<Count>(divide_up(std::max(rank - run.first, 0), std::max(run.stride, 1)), run.count));
        };
        const int skipped = count_below(first);
        const int count = count_below(first + size) - skipped;
        if (count == 0) continue;
        within.push_back({run.subject, run.rank_at(skipped) - first, static_cast<int>(run.key_at(skipped)), count,
                          run.stride, run.key_stride});
    }
    return within;
}

/// A rank hears only of its own colour, and of the few whose way to their keepers leads through it.
[[gnu::noinline]] Ref<Comm> split_by_roll_call(Comm& parent, int color, int key) {
    const Ref<Comm> all = parent.inter() ? make<Comm>(parent.next_child(), parent.everyone()) : Ref<Comm>(parent);
    if (parent.inter()) {
        all->name = parent.name;
        all->revoke_with(parent);
    }
    const RollCall::Subject subject{static_cast<Rank>(mix(0, color) % all->size()), color};
    RollCall roll_call;
    if (color != undefined) roll_call.runs.push_back({subject, all->rank(), key});
    run_blocking(*all, [&](const Collective& coll) { return call_roll(coll, &roll_call); });
    std::erase_if(roll_call.runs, [&](const RollCall::Run& run) { return run.subject != subject; });
    const auto part_of = [&](const Group& group, Rank first) {
        return group.select(in_order_of_keys(runs_within(roll_call.runs, first, group.size())));
    };
    const Rank first = all->rank() - parent.rank();
    return child_of(parent, part_of(*parent.group, first),
                    parent.inter() ? part_of(*parent.partners, first == 0 ? parent.size() : 0) : nullptr);
}

/// Every member learns rank 0's `lineage`, and that all the others have come.
Task share_lineage(Collective coll, std::uint64_t* lineage) {
    co_await coll::bcast_binomial(coll, bytes_of(*lineage), 0);
    co_await coll::barrier_dissemination(coll);
}

}  // namespace

void await_members(Comm& comm) { run_blocking(comm, coll::barrier, {}); }

Ref<Request> start_awaiting_members(Comm& comm) {
    Ref<Request> request = make_request<Selection::nonblocking>(comm, coll::barrier, {}, false, {});
    request->start();
    return request;
}

Ref<Comm> hidden_child_of(Comm& parent, Ref<Group> group, const Ref<Group>& remote_group) {
    const std::uint64_t brood = parent.next_child();
    if (group->own_rank == undefined || (remote_group && remote_group->size() == 0)) return {};
    // Children that are made together share no process, so their first members tell them apart.
    const ProcessId first = std::min(group->identity_at(0), (remote_group ? remote_group : group)->identity_at(0));
    Ref<Comm> child = make<Comm>(mix(brood, fingerprint_of(first)), std::move(group), remote_group);
    child->error_handler = parent.error_handler;
    return child;
}

Ref<Comm> child_of(Comm& parent, Ref<Group> group, const Ref<Group>& remote_group) {
    Ref<Comm> child = hidden_child_of(parent, std::move(group), remote_group);
    if (child) child->choose_messenger(parent.inter() ? nullptr : &parent);
    return child;
}

Ref<Comm> duplicate(Comm& parent) {
    Ref<Comm> copy = child_of(parent, parent.group, parent.inter() ? parent.partners : nullptr);
    copy->topology = parent.topology;
    parent.attributes.copy_to(parent, copy->attributes, *copy);
    return copy;
}

[[gnu::flatten]] Ref<Comm> split(Comm& parent, int color, int key) {
    // A connected job may have another limit, so none applies there.
    if (std::max(parent.size(), parent.partners->size()) > parent.worker.tuning.split_gather_limit ||
        parent.group->has_guests() || parent.partners->has_guests())
        return split_by_roll_call(parent, color, key);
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
    const Ref<Group> kept(group);  // Another thread may free it during the wait.
    await_members(parent);
    return child_of(parent, kept);
}

Ref<Comm> create_from_group(Group& group, std::uint64_t label, const Comm* parent) {
    if (group.own_rank == undefined) return {};
    group.worker.peers.await_peers(group.members);
    // Every call with this group and label meets in the same context, so that none has to remember the earlier ones.
    const Ref<Comm> members = make<Comm>(mix(group.fingerprint(), label), group);
    members->name = "its group";
    if (parent != nullptr) members->revoke_with(*parent);
    std::uint64_t lineage = mix(~fingerprint_of(group.identity_at(group.own_rank)), group.worker.next_serial());
    run_blocking(*members, [&](const Collective& coll) { return share_lineage(coll, &lineage); });
    Ref<Comm> made = make<Comm>(lineage, group);
    made->choose_messenger(nullptr);
    return made;
}

Ref<Comm> merge(Comm& intercomm, bool high) {
    await_members(intercomm);
    const bool remote_high = combine_number(intercomm, OpKind::max, high ? 1 : 0) != 0;
    const Group& local = *intercomm.group;
    const Group& remote = *intercomm.partners;
    const bool local_first = std::pair(high, local.identity_at(0)) < std::pair(remote_high, remote.identity_at(0));
    return child_of(intercomm, local_first ? union_of(local, remote) : union_of(remote, local));
}

void prepare_to_free(Comm& comm) {
    if (comm.predefined())
        fail(Err::comm, "comm is {}, which is predefined",
             comm.number() == comm_world ? "MPI_COMM_WORLD" : "MPI_COMM_SELF");
    comm.attributes.clear(comm);
    comm.send_buffer.detach();
}

}  // namespace chorus
