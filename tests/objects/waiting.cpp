// No constructor returns, or completes, before every member has entered it.
#include <array>
#include <functional>
#include <vector>

#include "support/latecomer.hpp"

using namespace test;

namespace {

using Constructor = std::function<void(MPI_Comm* made)>;

void check_waits(const char* name, const Constructor& construct) {
    for (int late = 0; late < size; ++late) {
        MPI_Comm made = MPI_COMM_NULL;
        check_waits_for(late, name, [&] { construct(&made); });
        if (made != MPI_COMM_NULL) MPI_Comm_free(&made);
    }
}

void check_those_of_any_communicator(MPI_Comm comm) {
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm_group(comm, &group);
    check_waits("dup", [&](MPI_Comm* made) { MPI_Comm_dup(comm, made); });
    check_waits("dup_with_info", [&](MPI_Comm* made) { MPI_Comm_dup_with_info(comm, MPI_INFO_ENV, made); });
    check_waits("idup", [&](MPI_Comm* made) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Comm_idup(comm, made, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
    check_waits("create", [&](MPI_Comm* made) { MPI_Comm_create(comm, group, made); });
    check_waits("create nothing", [&](MPI_Comm* made) { MPI_Comm_create(comm, MPI_GROUP_EMPTY, made); });
    check_waits("split", [&](MPI_Comm* made) { MPI_Comm_split(comm, rank, 0, made); });
    check_waits("split_type",
                [&](MPI_Comm* made) { MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, made); });
    MPI_Group_free(&group);
}

}  // namespace

CASE(constructors_of_intracommunicators_wait) {
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Comm_group(world, &all);
    check_those_of_any_communicator(world);
    check_waits("create_group", [&](MPI_Comm* made) { MPI_Comm_create_group(world, all, 7, made); });
    check_waits("create_from_group", [&](MPI_Comm* made) {
        MPI_Comm_create_from_group(all, "tag", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, made);
    });
    MPI_Group_free(&all);
}

CASE(constructors_of_topologies_wait) {
    MPI_Comm world = MPI_COMM_WORLD;
    const int zero = 0;
    const std::vector<int> no_edges(size);
    MPI_Comm grid = MPI_COMM_NULL;
    MPI_Cart_create(world, 1, &size, &zero, 0, &grid);
    check_waits("cart_create", [&](MPI_Comm* made) { MPI_Cart_create(world, 1, &size, &zero, 0, made); });
    check_waits("cart_sub", [&](MPI_Comm* made) { MPI_Cart_sub(grid, &zero, made); });
    check_waits("graph_create",
                [&](MPI_Comm* made) { MPI_Graph_create(world, size, no_edges.data(), &zero, 0, made); });
    check_waits("dist_graph_create_adjacent", [&](MPI_Comm* made) {
        MPI_Dist_graph_create_adjacent(world, 0, &zero, &zero, 0, &zero, &zero, MPI_INFO_NULL, 0, made);
    });
    check_waits("dist_graph_create", [&](MPI_Comm* made) {
        MPI_Dist_graph_create(world, 0, &zero, &zero, &zero, &zero, MPI_INFO_NULL, 0, made);
    });
    MPI_Comm_free(&grid);
}

CASE(constructors_of_intercommunicators_wait) {
    if (size == 1) return;
    std::array<MPI_Group, 2> groups{};
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm both = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    const auto join = [&](MPI_Comm* made) { MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, made); };
    join(&both);
    MPI_Comm_group(both, groups.data());
    MPI_Comm_remote_group(both, &groups[1]);
    check_those_of_any_communicator(both);
    check_waits("intercomm_create", join);
    check_waits("intercomm_merge", [&](MPI_Comm* made) { MPI_Intercomm_merge(both, 0, made); });
    check_waits("intercomm_create_from_groups", [&](MPI_Comm* made) {
        MPI_Intercomm_create_from_groups(groups[0], 0, groups[1], 0, "tag", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, made);
    });
    for (MPI_Group& group : groups) MPI_Group_free(&group);
    for (MPI_Comm* comm : {&both, &half}) MPI_Comm_free(comm);
}

CASE(communicators_made_from_one_group_and_tag_stay_apart) {
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    std::array<MPI_Comm, 3> comms{};
    std::array<MPI_Request, 3> sends{};
    const std::array values{0, 1, 2};
    for (const int i : values) MPI_Comm_create_group(MPI_COMM_WORLD, all, 0, &comms[i]);
    for (const int i : values) MPI_Isend(&values[i], 1, MPI_INT, (rank + 1) % size, 0, comms[i], &sends[i]);
    for (int i = 2; i >= 0; --i) {
        int value = -1;
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comms[i], MPI_STATUS_IGNORE);
        CHECK_EQ(value, i);
    }
    MPI_Waitall(3, sends.data(), MPI_STATUSES_IGNORE);
    for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
    MPI_Group_free(&all);
}
