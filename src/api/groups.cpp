// Groups.
#include <unordered_set>

#include "api/entry.hpp"

namespace chorus::api {
namespace {

using Range = int[3];

/// Distinct ranks of a group, in the order given.
class Selected {
public:
    Selected(const Group& group, Span<const int> ranks) : group_(group) {
        for (int i = 0; i < ranks.count(); ++i) add(ranks[i], ranks[i], 1, ranks.name_of(i));
    }

    Selected(const Group& group, Span<Range> ranges) : group_(group) {
        for (int i = 0; i < ranges.count(); ++i) {
            const auto [first, last, stride] = ranges[i];
            if (stride == 0 || (stride > 0 ? first > last : first < last)) {
                fail(Err::arg, "ranges[{}] goes from {} to {}, which a stride of {} cannot do", i, first, last, stride);
            }
            add(first, static_cast<Rank>(last - (Count{last} - first) % stride), stride, ranges.name_of(i));
        }
    }

    [[nodiscard]] Ref<Group> included() const { return group_.select(ranks_); }
    [[nodiscard]] Ref<Group> excluded() const { return group_.without({ranks_.begin(), ranks_.end()}); }

private:
    void add(Rank first, Rank last, int stride, Name name) {
        for (const Rank end : {first, last})
            checked_rank(Abi::to_core<RankFamily>(end), name, group_.size(), "the group");
        const RangeList added(first, (last - first) / stride + 1, stride);
        if (std::min(first, last) <= highest_) refuse_repeats(added, name);
        highest_ = std::max({highest_, first, last});
        ranks_.append(added);
    }

    void refuse_repeats(const RangeList& added, Name name) {
        while (std::ssize(taken_) < ranks_.size()) taken_.insert(ranks_[static_cast<int>(taken_.size())]);
        for (const Rank rank : added) {
            if (taken_.contains(rank)) fail(Err::rank, "{} names rank {} a second time", name.spelled(), rank);
        }
    }

    const Group& group_;
    RangeList ranks_;
    Rank highest_ = -1;
    std::unordered_set<Rank> taken_;  ///< Filled only if the ranks do not simply rise.
};

void group_incl(const Group& group, int /*n*/, Span<const int> ranks, HandleOut<Group> result) {
    result.set(Selected(group, ranks).included());
}
void group_excl(const Group& group, int /*n*/, Span<const int> ranks, HandleOut<Group> result) {
    result.set(Selected(group, ranks).excluded());
}
void group_range_incl(const Group& group, int /*n*/, Span<Range> ranges, HandleOut<Group> result) {
    result.set(Selected(group, ranges).included());
}
void group_range_excl(const Group& group, int /*n*/, Span<Range> ranges, HandleOut<Group> result) {
    result.set(Selected(group, ranges).excluded());
}

void group_union(const Group& left, const Group& right, HandleOut<Group> result) { result.set(union_of(left, right)); }
void group_intersection(const Group& left, const Group& right, HandleOut<Group> result) {
    result.set(intersection_of(left, right));
}
void group_difference(const Group& left, const Group& right, HandleOut<Group> result) {
    result.set(difference_of(left, right));
}

void group_size(const Group& group, int& size) { size = group.size(); }
void group_rank(const Group& group, Out<RankFamily> rank) { rank.set(group.own_rank); }
void group_compare(const Group& left, const Group& right, Out<Comparison> result) { result.set(compare(left, right)); }
void group_free(HandleInOut<Group> group) { group.close(); }

void group_translate_ranks(const Group& from, int count, Span<const int> ranks, const Group& to, Span<int> translated) {
    for (int i = 0; i < count; ++i) {
        const Rank rank = Abi::to_core<RankFamily>(ranks[i]);
        translated[i] = rank == proc_null
                            ? MPI_PROC_NULL
                            : to.rank_of(from[checked_rank(rank, ranks.name_of(i), from.size(), "group1")]);
    }
}

}  // namespace
}  // namespace chorus::api

#include "generated/groups.inc"
