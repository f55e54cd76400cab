// The constructors that copy a communicator, or divide it.
#include <algorithm>

#include "random/failures.hpp"
#include "random/step.hpp"

namespace test {
namespace {

/// A colour and a key for each process, as MPI_Comm_split takes them.
struct Colouring {
    /// Deals the colours evenly, so that siblings have more than one rank where they can.
    Colouring(Step& step, int colours) : colour(size, MPI_UNDEFINED), key(size) {
        for (const Group& group : step.comm.groups) {
            int dealt = 0;
            for (const int process : step.random.shuffled(group)) {
                key[process] = step.random.between(-2, 2);
                if (!step.random.one_in(12)) colour[process] = dealt++ % colours;
            }
        }
    }

    explicit Colouring(Step& step) : Colouring(step, step.random.pick({1, 2, 2, 2, 3})) {}

    Group part(Group group, int chosen) const {
        std::erase_if(group, [&](int process) { return colour[process] != chosen || chosen == MPI_UNDEFINED; });
        std::ranges::stable_sort(group, {}, [&](int process) { return key[process]; });
        return group;
    }

    Group my_part(const Communicator& parent) const { return part(parent.local(), colour[rank]); }

    Made divide(const Communicator& parent) const {
        Made made;
        for (int chosen = 0; chosen < size; ++chosen) {
            const Communicator child{{part(parent.groups[0], chosen), part(parent.groups[1], chosen)}};
            if (!child.groups[0].empty() && child.is_inter() == parent.is_inter()) made.children.push_back(child);
        }
        return made;
    }

    std::vector<int> colour, key;
};

Subgroup subgroup(const Communicator& comm, const Group& members) {
    MPI_Group whole = MPI_GROUP_NULL;
    MPI_Comm_group(comm.handle, &whole);
    return {whole, ranks_in(comm.local(), members)};
}

Made comm_dup(Step& step) {
    Made made{{step.comm}};
    if (step.comm.has_me()) MPI_Comm_dup(step.comm.handle, &made.handle);
    return made;
}

Made comm_idup(Step& step) {
    Made made{{step.comm}};
    if (!step.comm.has_me()) return made;
    std::vector<MPI_Request> request(1);
    MPI_Comm_idup(step.comm.handle, &made.handle, request.data());
    step.complete(request);
    return made;
}

Made comm_dup_with_info(Step& step) {
    Made made{{step.comm}};
    if (!step.comm.has_me()) return made;
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_allow_overtaking", "false");
    MPI_Comm_dup_with_info(step.comm.handle, info, &made.handle);
    MPI_Info_free(&info);
    return made;
}

/// With nobody dead, shrinking copies the groups. A revoked duplicate is shrunk, which must not disturb its parent.
Made comm_shrink(Step& step) {
    Made made{{Communicator{step.comm.groups}}};
    const bool blocking = step.random.one_in(2);
    const int revoker = step.random.pick(step.comm.everyone());
    if (!step.comm.has_me()) return made;
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(step.comm.handle, &copy);
    if (rank == revoker) MPIX_Comm_revoke(copy);
    int flag = ~(1 << rank % 31);
    std::vector<MPI_Request> requests(2, MPI_REQUEST_NULL);
    MPIX_Comm_iagree(copy, &flag, requests.data());
    blocking ? MPIX_Comm_shrink(copy, &made.handle) : MPIX_Comm_ishrink(copy, &made.handle, &requests[1]);
    if (blocking) requests.pop_back();
    step.complete(requests);
    int expected = ~0;
    for (const int process : step.comm.peers()) expected &= ~(1 << process % 31);
    CHECK_EQ(flag, expected);
    MPI_Comm_free(&copy);
    return made;
}

Made comm_split(Step& step) {
    const Colouring colouring(step);
    Made made = colouring.divide(step.comm);
    if (step.comm.has_me()) MPI_Comm_split(step.comm.handle, colouring.colour[rank], colouring.key[rank], &made.handle);
    return made;
}

Made comm_split_type(Step& step) {
    Colouring colouring(step, 1);
    for (const int process : step.comm.everyone())
        if (colouring.colour[process] != MPI_UNDEFINED) colouring.colour[process] = node_of[process];
    Made made = colouring.divide(step.comm);
    if (!step.comm.has_me()) return made;
    const int type = colouring.colour[rank] == MPI_UNDEFINED ? MPI_UNDEFINED : MPI_COMM_TYPE_SHARED;
    MPI_Comm_split_type(step.comm.handle, type, colouring.key[rank], MPI_INFO_NULL, &made.handle);
    return made;
}

Made comm_create(Step& step) {
    // Each side of an intercommunicator must give one group; an intracommunicator may give several.
    const Colouring colouring = step.comm.is_inter() ? Colouring(step, 1) : Colouring(step);
    Made made = colouring.divide(step.comm);
    if (!step.comm.has_me()) return made;
    const Group members = step.comm.is_inter() ? colouring.part(step.comm.local(), 0) : colouring.my_part(step.comm);
    MPI_Comm_create(step.comm.handle, subgroup(step.comm, members).handle, &made.handle);
    return made;
}

Made comm_create_group(Step& step) {
    const Colouring colouring(step);
    Made made = colouring.divide(step.comm);
    const Group members = colouring.my_part(step.comm);
    if (!members.empty()) MPI_Comm_create_group(step.comm.handle, subgroup(step.comm, members).handle, 0, &made.handle);
    return made;
}

Subgroup session_group(const Step& step, const Group& members) {
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Group_from_session_pset(step.session, "mpi://WORLD", &world);
    return {world, members};
}

Made comm_create_from_group(Step& step) {
    const Colouring colouring(step);
    Made made = colouring.divide(step.comm);
    const Group members = colouring.my_part(step.comm);
    if (members.empty()) return made;
    MPI_Comm_create_from_group(session_group(step, members).handle, step.name.c_str(), MPI_INFO_NULL,
                               fail_on_comm_error, &made.handle);
    return made;
}

/// One or two intercommunicators that hold all of the parent's ranks, and a leader for each group.
struct Pairing {
    explicit Pairing(Step& step) {
        const Group members = step.random.shuffled(step.comm.groups[0]);
        const int groups = members.size() >= 4 && step.random.one_in(2) ? 4 : 2;
        made.children.resize(groups / 2);
        for (int i = 0; i < length_of(members); ++i) {
            const int group = i < groups ? i : step.random.below(groups);
            made.children[group / 2].groups[group % 2].push_back(members[i]);
            if (members[i] == rank) colour = group;
        }
        for (const Communicator& child : made.children) {
            const Group leaders = {step.random.pick(child.groups[0]), step.random.pick(child.groups[1])};
            if (!child.has_me()) continue;
            mine = child;
            local_leader = leaders[colour % 2];
            remote_leader = leaders[1 - colour % 2];
        }
    }

    Made made;
    Communicator mine;
    int colour = 0;
    int local_leader = nobody;
    int remote_leader = nobody;
};

Made intercomm_create(Step& step) {
    constexpr int leaders_tag = 99;
    Pairing pairing(step);
    if (!step.comm.has_me()) return pairing.made;
    MPI_Comm local = MPI_COMM_NULL;
    MPI_Comm_split(step.comm.handle, pairing.colour, pairing.mine.my_rank(), &local);
    MPI_Intercomm_create(local, rank_in(pairing.mine.local(), pairing.local_leader), step.comm.handle,
                         rank_in(step.comm.local(), pairing.remote_leader), leaders_tag, &pairing.made.handle);
    MPI_Comm_free(&local);
    return pairing.made;
}

Made intercomm_create_from_groups(Step& step) {
    Pairing pairing(step);
    if (!step.comm.has_me()) return pairing.made;
    const Group& local = pairing.mine.local();
    const Group& remote = pairing.mine.peers();
    MPI_Intercomm_create_from_groups(session_group(step, local).handle, rank_in(local, pairing.local_leader),
                                     session_group(step, remote).handle, rank_in(remote, pairing.remote_leader),
                                     step.name.c_str(), MPI_INFO_NULL, fail_on_comm_error, &pairing.made.handle);
    return pairing.made;
}

Made intercomm_merge(Step& step) {
    Communicator ordered = step.comm;
    if (step.random.one_in(2)) std::swap(ordered.groups[0], ordered.groups[1]);
    Made made{{Communicator{{ordered.everyone()}}}};
    if (step.comm.has_me()) MPI_Intercomm_merge(step.comm.handle, contains(ordered.groups[1], rank), &made.handle);
    return made;
}

bool divisible(const Communicator& comm) { return intra(comm) && comm.groups[0].size() > 1; }

const bool constructors_added = add_constructors({
    {"dup", comm_dup, 2, any_comm},
    {"idup", comm_idup, 2, any_comm},
    {"dup_with_info", comm_dup_with_info, 1, any_comm},
    {"shrink", comm_shrink, 1, any_comm},
    {"split", comm_split, 6, any_comm},
    {"split_type", comm_split_type, 2, intra},
    {"create", comm_create, 3, any_comm},
    {"create_group", comm_create_group, 2, intra, members_only},
    {"create_from_group", comm_create_from_group, 2, intra, members_only},
    {"intercomm_create", intercomm_create, 3, divisible, uses_tags},
    {"intercomm_create_from_groups", intercomm_create_from_groups, 2, divisible, members_only},
    {"merge", intercomm_merge, 3, inter},
});

}  // namespace
}  // namespace test
