// How a group is spread over nodes. It takes memory for each node, not for each rank; and time too, if the ranks are
// dealt in blocks or round the nodes.
#pragma once

#include <unordered_map>
#include <vector>

#include "comm/group.hpp"

namespace chorus {

/// Nodes are numbered in the order of their leaders, which are their first ranks.
class NodeLayout : Pinned {
public:
    explicit NodeLayout(const Group& whole);

    [[nodiscard]] int node_count() const { return first_ranks.size(); }
    [[nodiscard]] int node_of(Rank rank) const { return numbers_.at(whole_.worker.peers.node_of(whole_[rank])); }

    /// By node. Worked out at the first call, because the parts of a grid that has been reordered have many ranges.
    [[nodiscard]] const std::vector<RangeList>& ranks() const;

    /// The member of each node that has this process's place there. Only if that place is below `fewest_ranks`.
    [[nodiscard]] const Ref<Group>& lane() const;

    RangeList first_ranks;  ///< By node.
    RangeList ranks_here;
    int own_node;
    int fewest_ranks;  ///< On a node.
    int most_ranks;
    bool consecutive = true;  ///< Each node's ranks are.
    bool oversubscribed;      ///< The nodes compete for one machine's CPUs, going by the first and the last.
    Ref<Group> local;         ///< The members on this node.
    Ref<Group> leaders;       ///< Null unless this process is one.

private:
    const Group& whole_;
    std::unordered_map<std::uint64_t, int> numbers_;
    mutable std::vector<RangeList> ranks_;
    mutable Ref<Group> lane_;
};

}  // namespace chorus
