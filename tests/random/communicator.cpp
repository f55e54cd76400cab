#include "random/communicator.hpp"

#include <algorithm>
#include <numeric>

namespace test {
namespace {

void check_neighbours(const Communicator& comm) {
    const Topology& model = comm.topology;
    int in = length_of(model.sources);
    int out = length_of(model.destinations);
    std::vector<int> sources(in);
    std::vector<int> destinations(out);
    if (model.kind == MPI_DIST_GRAPH) {
        int weighted = 0;
        MPI_Dist_graph_neighbors_count(comm.handle, &in, &out, &weighted);
        MPI_Dist_graph_neighbors(comm.handle, length_of(sources), sources.data(), MPI_UNWEIGHTED,
                                 length_of(destinations), destinations.data(), MPI_UNWEIGHTED);
    } else if (model.kind == MPI_GRAPH) {
        MPI_Graph_neighbors_count(comm.handle, comm.my_rank(), &in);
        if (!sources.empty()) MPI_Graph_neighbors(comm.handle, comm.my_rank(), length_of(sources), sources.data());
        destinations = sources;
    } else {
        for (int dim = 0; dim < length_of(model.dims); ++dim)
            MPI_Cart_shift(comm.handle, dim, 1, &sources[2 * dim], &sources[2 * dim + 1]);
        destinations = sources;
    }
    CHECK_EQ(in, length_of(model.sources));
    CHECK_EQ(out, length_of(model.destinations));
    CHECK(sources == ranks_in(comm.local(), model.sources));
    CHECK(destinations == ranks_in(comm.local(), model.destinations));
}

int ask(int (*query)(MPI_Comm, int*), MPI_Comm comm) {
    int answer = 0;
    query(comm, &answer);
    return answer;
}

}  // namespace

int length_of(const std::vector<int>& items) { return static_cast<int>(items.size()); }

std::vector<int> numbers_below(int limit) {
    std::vector<int> numbers(limit);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

bool contains(const Group& group, int process) { return rank_in(group, process) != MPI_PROC_NULL; }

int rank_in(const Group& group, int process) {
    const auto found = std::find(group.begin(), group.end(), process);
    return found == group.end() ? MPI_PROC_NULL : static_cast<int>(found - group.begin());
}

std::vector<int> ranks_in(const Group& group, const Group& processes) {
    std::vector<int> ranks = processes;
    for (int& each : ranks) each = rank_in(group, each);
    return ranks;
}

Group Communicator::everyone() const {
    Group both = groups[0];
    both.insert(both.end(), groups[1].begin(), groups[1].end());
    return both;
}

void Communicator::check() const {
    CHECK_EQ(ask(MPI_Comm_test_inter, handle) != 0, is_inter());
    CHECK_EQ(ask(MPI_Comm_rank, handle), my_rank());
    CHECK_EQ(ask(MPI_Comm_size, handle), length_of(local()));
    if (is_inter()) CHECK_EQ(ask(MPI_Comm_remote_size, handle), length_of(peers()));
    CHECK_EQ(ask(MPI_Topo_test, handle), topology.kind);
    if (topology.kind != MPI_UNDEFINED) check_neighbours(*this);
}

Subgroup::Subgroup(MPI_Group whole, const std::vector<int>& ranks) {
    if (!ranks.empty()) MPI_Group_incl(whole, length_of(ranks), ranks.data(), &handle);
    MPI_Group_free(&whole);
}

Subgroup::~Subgroup() {
    if (handle != MPI_GROUP_EMPTY) MPI_Group_free(&handle);
}

}  // namespace test
