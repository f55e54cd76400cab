// Combining arrays as they lie in the cells of a shared area.
#pragma once

#include "coll/shm/shared_area.hpp"

namespace chorus::coll {

/// How far apart the elements lie in a cell. Those of a predefined operation lie there as in any array, gaps and all,
/// and are combined in place. Those of the program's own are packed, because its ranks may lay them out differently.
inline Count stride_of(const Array& array, const Reduction& op) {
    return op.predefined() ? array.type->extent() : array.type->size();
}

inline Count bytes_in_cell(const Array& array, const Reduction& op) { return array.count * stride_of(array, op); }

inline void show(const SharedArea& area, const Reduction& op, const Array& array, std::byte* place) {
    op.predefined() && !Buffer(array).contiguous() ? copy(array, array.at(place)) : area.fill(place, array);
}

inline void take(const Reduction& op, std::byte* place, const Array& array) {
    op.predefined() ? copy(array.at(place), array) : Buffer(array).unpack(place);
}

/// Every reduction in shared memory combines a team's arrays from the last member down, and so does what takes over
/// when there is no such memory. The result's bits then depend only on the teams.
class Folder : Pinned {
public:
    /// For arrays no longer than `longest`.
    Folder(const Reduction& op, const Array& longest)
        : op_(op), partial_(longest), copied_(op.predefined() ? Array{} : longest) {}

    /// A member's array is at `place_of(member)` and is like `own`; if that is null, it is `own` itself. `total` may be
    /// the first member's place.
    void fold(const Ranks& team, const Array& own, auto place_of, std::byte* total) const {
        if (own.count == 0) return;
        const Array partial = partial_.part(0, own.count);
        const Array end = op_.predefined() ? own.at(total) : partial;
        Array so_far = operand(own, place_of(team.back()), partial_);
        for (auto i = std::ssize(team) - 2; i >= 0; --i) {
            const Array next = i == 0 ? end : partial;
            op_.combine(operand(own, place_of(team[i]), copied_), so_far, next);
            so_far = next;
        }
        op_.predefined() ? copy(so_far, end) : Buffer(so_far).pack(total);
    }

private:
    /// The program's function gets a copy in `room`, which it may scribble on.
    [[nodiscard]] Array operand(const Array& own, std::byte* place, const Array& room) const {
        if (op_.predefined()) return place != nullptr ? own.at(place) : own;
        const Array unpacked = room.part(0, own.count);
        place != nullptr ? Buffer(unpacked).unpack(place) : copy(own, unpacked);
        return unpacked;
    }

    Reduction op_;
    ScratchArray partial_;
    ScratchArray copied_;
};

/// The longest array that is combined whole, in one barrier. Longer ones are cut into a slice for each rank.
inline constexpr Count longest_combined_whole = 4 * KiB;

/// If near ranks are not consecutive, a tree would combine them out of rank order, and only the flat team will do.
inline bool may_follow_locality(const Collective& coll, const Reduction& op) {
    return op.commutative() || coll.area().group().locality().in_rank_order;
}

inline const Teams& teams_for_slices(const Collective& coll, const Reduction& op) {
    const Locality& locality = coll.area().group().locality();
    return may_follow_locality(coll, op) ? locality.by_domain : locality.flat;
}

}  // namespace chorus::coll
