// Intercommunicators: making them, and their collectives. The groups are unequal, interleaved and out of order.
#include <algorithm>

#include "collectives/trial.hpp"

using namespace test;

namespace {

using Ranks = std::vector<int>;

bool on_left(int process) { return process % 3 == 1; }

/// One side's ranks in MPI_COMM_WORLD, last first.
Ranks side(bool left) {
    Ranks processes;
    for (int process = size - 1; process >= 0; --process) {
        if (on_left(process) == left) processes.push_back(process);
    }
    return processes;
}

Ranks own_side() { return side(on_left(rank)); }
Ranks other_side() { return side(!on_left(rank)); }

Ranks joined(Ranks first, const Ranks& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

MPI_Group group_of(const Ranks& processes) {
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, static_cast<int>(processes.size()), processes.data(), &group);
    MPI_Group_free(&world);
    return group;
}

struct Sides {
    Sides() {
        MPI_Comm_split(MPI_COMM_WORLD, on_left(rank), -rank, &local);
        const int leader = static_cast<int>(own_side().size()) - 1;
        const bool leads = rank == own_side().back();
        MPI_Intercomm_create(local, leader, leads ? MPI_COMM_WORLD : MPI_COMM_NULL, leads ? other_side().back() : -9, 5,
                             &inter);
    }
    ~Sides() {
        MPI_Comm_free(&inter);
        MPI_Comm_free(&local);
    }
    MPI_Comm local = MPI_COMM_NULL;
    MPI_Comm inter = MPI_COMM_NULL;
};

/// Checks its groups, and that messages and collectives reach the right processes. Then frees it.
void check_and_free(MPI_Comm comm, const Ranks& local, const Ranks& partners) {
    const Team team(comm);
    CHECK(team.local == local && team.partners == partners && local.at(team.rank) == rank);
    std::vector<MPI_Request> requests(partners.size());
    for (int to = 0; to < std::ssize(partners); ++to) MPI_Isend(&rank, 1, MPI_INT, to, team.rank, comm, &requests[to]);
    for (std::size_t i = 0; i < partners.size(); ++i) {
        int sender = -1;
        MPI_Status status;
        MPI_Recv(&sender, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
        CHECK(sender == partners.at(status.MPI_SOURCE) && status.MPI_TAG == status.MPI_SOURCE);
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    operation_named("allreduce").trial(comm, {.combine = Combine::ordered})->run(Form::blocking);
    MPI_Comm_free(&comm);
}

}  // namespace

CASE(create_and_duplicate) {
    const Sides sides;
    int remote_size = 0;
    MPI_Comm_remote_size(sides.inter, &remote_size);
    CHECK_EQ(remote_size, std::ssize(other_side()));

    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm later_copy = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_dup(sides.inter, &copy);
    MPI_Comm_idup(copy, &later_copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (const auto& [other, expected] :
         {std::pair(sides.inter, +MPI_IDENT), std::pair(copy, +MPI_CONGRUENT), std::pair(sides.local, +MPI_UNEQUAL)}) {
        int result = -1;
        MPI_Comm_compare(sides.inter, other, &result);
        CHECK_EQ(result, expected);
    }
    check_and_free(copy, own_side(), other_side());
    check_and_free(later_copy, own_side(), other_side());
}

CASE(two_that_are_made_alike_keep_their_messages_apart) {
    const Sides sides;
    std::array<MPI_Comm, 2> twins{};
    std::array<MPI_Request, 2> requests{};
    const std::array numbers{0, 1};
    for (MPI_Comm& twin : twins) MPI_Intercomm_create(sides.local, 0, MPI_COMM_WORLD, other_side()[0], 5, &twin);
    const int partner = rank == own_side()[0] ? 0 : MPI_PROC_NULL;
    for (const int i : {0, 1}) MPI_Isend(&numbers[i], 1, MPI_INT, partner, 0, twins[i], &requests[i]);
    for (const int i : {1, 0}) {
        int number = -1;
        MPI_Recv(&number, 1, MPI_INT, partner, 0, twins[i], MPI_STATUS_IGNORE);
        CHECK_EQ(number, partner == 0 ? i : -1);
    }
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    for (MPI_Comm& twin : twins) MPI_Comm_free(&twin);
}

CASE(create_from_groups) {
    MPI_Group local = group_of(own_side());
    MPI_Group remote = group_of(other_side());
    MPI_Comm comm = MPI_COMM_NULL;
    for (int again = 0; again < 2; ++again) {
        MPI_Intercomm_create_from_groups(local, again * (static_cast<int>(own_side().size()) - 1), remote,
                                         again * (static_cast<int>(other_side().size()) - 1), "org.example.sides",
                                         MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
        CHECK_ERROR(MPI_Send(&rank, 1, MPI_INT, size, 0, comm), MPI_ERR_RANK, "the remote group");
        check_and_free(comm, own_side(), other_side());
    }
    comm = MPI_COMM_WORLD;
    MPI_Intercomm_create_from_groups(local, 0, MPI_GROUP_EMPTY, 0, "none", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    CHECK(comm == MPI_COMM_NULL);
    MPI_Group_free(&local);
    MPI_Group_free(&remote);
}

CASE(merge_puts_the_high_group_last) {
    const Sides sides;
    MPI_Comm merged = MPI_COMM_NULL;
    for (const bool left_is_high : {false, true}) {
        MPI_Intercomm_merge(sides.inter, on_left(rank) == left_is_high ? 7 : 0, &merged);
        const Ranks order = joined(side(!left_is_high), side(left_is_high));
        check_and_free(merged, order, order);
    }
    for (const int both : {0, 1}) {
        MPI_Intercomm_merge(sides.inter, both, &merged);
        int first = Team(merged).local[0];
        MPI_Bcast(&first, 1, MPI_INT, 0, MPI_COMM_WORLD);
        const Ranks order = joined(side(on_left(first)), side(!on_left(first)));
        check_and_free(merged, order, order);
    }
}

CASE(split_pairs_up_colors_and_drops_those_on_one_side_only) {
    const Sides sides;
    const auto color_of = [](int process) { return process == 5 ? MPI_UNDEFINED : process == 6 ? 9 : process / 3; };
    const auto alike = [&](Ranks processes) {
        std::erase_if(processes, [&](int process) { return color_of(process) != color_of(rank); });
        std::ranges::sort(processes);
        return processes;
    };
    MPI_Comm part = MPI_COMM_WORLD;
    MPI_Comm_split(sides.inter, color_of(rank), rank, &part);
    CHECK_EQ(part == MPI_COMM_NULL, alike(other_side()).empty());
    if (part != MPI_COMM_NULL) check_and_free(part, alike(own_side()), alike(other_side()));
}

CASE(create_takes_a_subgroup_of_each_side) {
    const Sides sides;
    const auto chosen = [](Ranks processes) {
        std::ranges::reverse(processes);
        processes.resize((processes.size() + 1) / 2);
        return processes;
    };
    MPI_Group group = group_of(chosen(own_side()));
    MPI_Comm part = MPI_COMM_WORLD;
    MPI_Comm_create(sides.inter, group, &part);
    CHECK_EQ(part != MPI_COMM_NULL, std::ranges::count(chosen(own_side()), rank) == 1);
    if (part != MPI_COMM_NULL) check_and_free(part, chosen(own_side()), chosen(other_side()));
    MPI_Comm_create(sides.inter, on_left(rank) ? MPI_GROUP_EMPTY : group, &part);
    CHECK(part == MPI_COMM_NULL);
    MPI_Group_free(&group);
}

CASE(every_collective_in_every_form) {
    const Sides sides;
    unsigned seed = 0;
    for (const Operation& operation : operations()) {
        for (int turn = 0; !operation.has(Operation::intra_only) && turn < std::max(size, 6); ++turn) {
            const int length = std::array{1, 0, 30, 1500, 7, 100}[turn % 6];
            const Plan plan{.seed = ++seed, .length = length, .root = turn, .combine = static_cast<Combine>(turn % 3)};
            context = describe(operation, plan);
            for (const Form form : forms) operation.trial(sides.inter, plan)->run(form);
        }
    }
}

CASE(pending_collectives_outlive_the_communicator) {
    std::vector<std::unique_ptr<Trial>> trials;
    std::vector<MPI_Request> requests;
    {
        const Sides sides;
        for (const Operation& operation : operations()) {
            if (operation.has(Operation::intra_only)) continue;
            trials.push_back(operation.trial(sides.inter, {.length = 1500, .root = static_cast<int>(trials.size())}));
            trials.back()->load();
            trials.back()->call(Form::nonblocking, &requests.emplace_back());
        }
    }
    if (on_left(rank)) std::ranges::reverse(requests);
    for (MPI_Request& request : requests) MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (const auto& trial : trials) trial->check();
}

CASE(a_barrier_waits_for_all_of_the_other_group) {
    const Sides sides;
    for (int late = 0; late < size; ++late) {
        MPI_Request request = MPI_REQUEST_NULL;
        if (rank != late) MPI_Ibarrier(sides.inter, &request);
        for (int round = 0; round < size; ++round) {
            int done = 0;
            MPI_Barrier(MPI_COMM_WORLD);
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
            CHECK(done == 0 || on_left(rank) == on_left(late));
        }
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == late) MPI_Ibarrier(sides.inter, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

CASE(one_group_sends_but_receives_nothing) {
    const Sides sides;
    const int out = on_left(rank) ? 1 : 0;
    const Ranks own(other_side().size(), rank);
    Ranks gathered(own.size(), -1);
    Ranks exchanged(own.size(), -1);
    MPI_Allgather(&rank, out, MPI_INT, gathered.data(), 1 - out, MPI_INT, sides.inter);
    MPI_Alltoall(own.data(), out, MPI_INT, exchanged.data(), 1 - out, MPI_INT, sides.inter);
    CHECK(gathered == (on_left(rank) ? Ranks(own.size(), -1) : other_side()) && exchanged == gathered);
}

CASE(what_needs_the_other_kind_of_communicator_is_refused) {
    const Sides sides;
    const ErrorsReturn inter_errors(sides.inter);
    const ErrorsReturn local_errors(sides.local);
    const int one = 1;
    int out = 0;
    MPI_Comm made = MPI_COMM_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    for (const int code : {MPI_Scan(&one, &out, 1, MPI_INT, MPI_SUM, sides.inter),
                           MPI_Exscan(&one, &out, 1, MPI_INT, MPI_SUM, sides.inter),
                           MPI_Iscan(&one, &out, 1, MPI_INT, MPI_SUM, sides.inter, &request),
                           MPI_Exscan_init(&one, &out, 1, MPI_INT, MPI_SUM, sides.inter, MPI_INFO_NULL, &request),
                           MPI_Cart_create(sides.inter, 1, &one, &one, 0, &made),
                           MPI_Comm_create_group(sides.inter, MPI_GROUP_EMPTY, 0, &made),
                           MPI_Intercomm_create(sides.inter, 0, MPI_COMM_WORLD, 0, 0, &made)}) {
        CHECK_ERROR(code, MPI_ERR_COMM, "is an intercommunicator");
    }
    for (const int code : {MPI_Intercomm_merge(sides.local, 0, &made), MPI_Comm_remote_size(sides.local, &out),
                           MPI_Comm_remote_group(sides.local, &group)}) {
        CHECK_ERROR(code, MPI_ERR_COMM, "is an intracommunicator");
    }
    CHECK_ERROR(MPI_Allreduce(MPI_IN_PLACE, &out, 1, MPI_INT, MPI_SUM, sides.inter), MPI_ERR_BUFFER, "MPI_IN_PLACE");
    CHECK_ERROR(MPI_Bcast(&out, 1, MPI_INT, static_cast<int>(other_side().size()), sides.inter), MPI_ERR_ROOT,
                "the remote group");
    CHECK_EQ(MPI_Barrier(sides.inter), MPI_SUCCESS);
}

CASE(a_leaders_bad_argument_reaches_its_whole_group) {
    const ErrorsReturn errors;
    MPI_Comm made = MPI_COMM_NULL;
    MPI_Comm world = MPI_COMM_WORLD;
    CHECK_ERROR(MPI_Intercomm_create(world, size, world, 0, 0, &made), MPI_ERR_RANK, "local_leader");
    CHECK_ERROR(MPI_Intercomm_create(world, 0, world, size, 0, &made), MPI_ERR_RANK, "leader");
    CHECK_ERROR(MPI_Intercomm_create(world, 0, world, 1, -5, &made), MPI_ERR_TAG, rank == 0 ? "tag is -5" : "leader");
    CHECK_ERROR(MPI_Intercomm_create(world, 0, MPI_COMM_NULL, 1, 0, &made), MPI_ERR_COMM,
                rank == 0 ? "peer" : "leader");
    CHECK_ERROR(MPI_Intercomm_create(world, 0, world, 0, 0, &made), MPI_ERR_COMM, "must be disjoint");
}
