// The locality tree: how the members of a group that is on one node share caches, NUMA domains and sockets.
// NodeLayout is the level above.
#pragma once

#include <array>
#include <vector>

#include "comm/group.hpp"

namespace chorus {

/// The smallest part of a cluster that holds all members of a group.
enum class LocalityLevel : std::uint8_t { cache, numa, socket, node, cluster };
inline constexpr auto locality_level_names = std::to_array({"cache", "numa", "socket", "node", "cluster"});

/// Ranks whose data is combined in one step, in that order. The first is its leader, and stands for all from then on.
using Ranks = std::vector<Rank>;

/// The steps of a reduction, from the bottom up. The last leaves the total with rank 0.
using Teams = std::vector<Ranks>;

/// It is the same on every member.
class Locality : Pinned {
public:
    /// A leader reads this many cache lines in a step, less its own.
    static constexpr int largest_team = 4;

    explicit Locality(const Group& group);

    /// Whether `tree` would be more than one team.
    static bool has_levels(const Group& group);

    LocalityLevel level;

    /// Near ranks are together in this order. If it is not rank order, neither is that of the trees below.
    std::vector<Rank> order;
    std::vector<int> positions;  ///< By rank, in `order`.
    bool in_rank_order = true;

    // Without Tuning::level_by_level, all three are alike.
    Teams flat;       ///< One team of all.
    Teams tree;       ///< Small teams within each cache, then each NUMA domain, each socket and the node.
    Teams by_domain;  ///< A team for each domain and then, if there are several, one of their leaders.

    /// The teams of `tree` that this rank's data passes, from the bottom up. Each member stands for a stretch of
    /// `order`. Here a team is the positions at which those begin, and that at which the last ends.
    std::vector<std::vector<int>> own_path;

private:
    void find_own_path(Rank own);
    Rank add_subtree(std::span<const CpuPlace> places, std::span<const Rank> ranks, std::size_t depth);
    void halve_top_team();
    void find_domains(std::span<const CpuPlace> places);
};

}  // namespace chorus
