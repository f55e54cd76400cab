// The model of a communicator. Every rank has the model of each one, and the handles of those that it is in.
// A process is named by its rank in MPI_COMM_WORLD throughout, so this one is `rank`.
#pragma once

#include <array>
#include <vector>

#include "support/cases.hpp"

namespace test {

using Group = std::vector<int>;  ///< Processes, in the order of their ranks.

constexpr int nobody = -1;  ///< Past the edge of a grid.

/// For each process, the first one that shares its memory.
inline std::vector<int> node_of;

int length_of(const std::vector<int>& items);
std::vector<int> numbers_below(int limit);
bool contains(const Group& group, int process);
int rank_in(const Group& group, int process);  ///< Or MPI_PROC_NULL.
std::vector<int> ranks_in(const Group& group, const Group& processes);

struct Topology {
    int kind = MPI_UNDEFINED;
    std::vector<int> dims, periods;
    Group sources, destinations;  ///< This process's neighbours.
};

struct Communicator {
    std::array<Group, 2> groups;  ///< The second is empty in an intracommunicator.
    Topology topology;
    MPI_Comm handle = MPI_COMM_NULL;
    int number = 0;  ///< Differs between siblings, and so makes their data differ.

    bool is_inter() const { return !groups[1].empty(); }
    bool has_me() const { return contains(everyone(), rank); }
    Group everyone() const;
    const Group& group_of(int process) const { return groups[contains(groups[1], process)]; }
    const Group& peers_of(int process) const { return groups[is_inter() && contains(groups[0], process)]; }
    const Group& local() const { return group_of(rank); }
    const Group& peers() const { return peers_of(rank); }  ///< The group that ranks in this process's calls refer to.
    int my_rank() const { return rank_in(local(), rank); }

    /// What this process passes as the root of a collective.
    int root_argument(int root) const { return is_inter() && root == rank ? MPI_ROOT : rank_in(peers(), root); }

    /// Checks what the handle says of this process's place against the model. It sends nothing, which would hide races.
    void check() const;
};

/// Disjoint communicators that one step made. Later steps do the same thing on all of them at once.
using Siblings = std::vector<Communicator>;

/// Some ranks of another MPI_Group, which this takes over.
class Subgroup {
public:
    Subgroup(MPI_Group whole, const std::vector<int>& ranks);
    Subgroup(const Subgroup&) = delete;
    Subgroup& operator=(const Subgroup&) = delete;
    ~Subgroup();

    MPI_Group handle = MPI_GROUP_EMPTY;
};

}  // namespace test
