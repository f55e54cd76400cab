// Trees of ranks, for algorithms that are built on messages.
#pragma once

#include <bit>

#include "coll/select/catalog.hpp"
#include "comm/locality.hpp"

namespace chorus {

/// This rank's place in a binomial tree. A subtree is a range of consecutive ranks, counted round from the root.
class BinomialTree {
public:
    BinomialTree(const Collective& coll, Rank root)
        : place_(coll.left(root)),
          span_(place_ == 0 ? coll.size() : std::min(place_ & -place_, coll.size() - place_)),
          parent_(place_ == 0 ? proc_null : coll.left(place_ & -place_)) {}

    [[nodiscard]] bool is_root() const { return place_ == 0; }
    [[nodiscard]] Rank parent() const { return parent_; }

    /// How many ranks this one's subtree has. Its children lie 1, 2, 4... to its right, as far as that goes.
    [[nodiscard]] int span() const { return span_; }
    [[nodiscard]] int farthest_child() const { return static_cast<int>(std::bit_floor<unsigned>(span_ - 1)); }
    [[nodiscard]] int span_of_child(int distance) const { return std::min(distance, span_ - distance); }

private:
    int place_;
    int span_;
    Rank parent_;
};

/// The same with up to `radix - 1` children at each level, which makes it shallower. That pays where a message takes
/// much longer to travel than to send.
class KnomialTree {
public:
    static constexpr int radix = 4;

    KnomialTree(const Collective& coll, Rank root) {
        const int place = coll.left(root);
        for (int stride = 1; stride < coll.size() && parent == proc_null; stride *= radix) {
            if (const int behind = place % (stride * radix); behind != 0) parent = coll.left(behind);
            for (int child = 1; parent == proc_null && child < radix && place + child * stride < coll.size(); ++child)
                children.push_back(coll.right(child * stride));
        }
    }

    Rank parent = proc_null;
    PoolVector<Rank> children;  ///< From the nearest.
};

/// The same for the locality tree of a group on one node. The root leads every team that its data passes, so each
/// cache, NUMA domain and socket has only one edge to the rest, whichever rank that is.
class LevelTree {
public:
    /// A subtree, as a stretch of Locality::order.
    struct Stretch {
        int first;
        int end;
    };

    LevelTree(const Collective& coll, Rank root) : locality(coll.comm().group->locality()) {
        const auto leader_of = [&, root_at = locality.positions[root]](Stretch ranks) {
            return root_at >= ranks.first && root_at < ranks.end ? root : locality.order[ranks.first];
        };
        own = {locality.positions[coll.rank()], locality.positions[coll.rank()] + 1};
        for (const std::vector<int>& bounds : locality.own_path) {
            const Stretch team{bounds.front(), bounds.back()};
            if (leader_of(team) != coll.rank()) {
                parent = leader_of(team);
                return;
            }
            for (std::size_t member = 1; member < bounds.size(); ++member) {
                const Stretch below{bounds[member - 1], bounds[member]};
                if (below.first == own.first) continue;
                children.push_back(leader_of(below));
                of_children.push_back(below);
            }
            own = team;
        }
    }

    const Locality& locality;
    Rank parent = proc_null;
    PoolVector<Rank> children;  ///< From the nearest.
    PoolVector<Stretch> of_children;
    Stretch own;
};

/// The built-in rule for a KnomialTree.
inline bool short_and_far(RuleInput s) { return s.nodes > 1 && s.bytes <= 8 * KiB; }

}  // namespace chorus
