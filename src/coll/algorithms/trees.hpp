// Trees of ranks, for algorithms that are built on messages.
#pragma once

#include <bit>

#include "coll/select/catalog.hpp"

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

/// The built-in rule for a KnomialTree.
inline bool short_and_far(RuleInput s) { return s.nodes > 1 && s.bytes <= 8 * KiB; }

}  // namespace chorus
