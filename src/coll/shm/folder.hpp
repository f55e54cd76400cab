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
        : op_(op), partial_(longest), operand_(op.predefined() ? Array{} : longest) {}

    /// The arrays are `like` that one, and at `place_of(member)`. `total` may be one of those places.
    void fold(const Ranks& team, const Array& like, auto place_of, std::byte* total) const {
        if (like.count == 0) return;
        const Array partial = partial_.part(0, like.count);
        const Array end = op_.predefined() ? like.at(total) : partial;
        Array so_far = as_operand(place_of(team.back()), partial);
        for (auto i = std::ssize(team) - 2; i >= 0; --i) {
            const Array next = i == 0 ? end : partial;
            op_.combine(as_operand(place_of(team[i]), operand_.count > 0 ? operand_.part(0, like.count) : like), so_far,
                        next);
            so_far = next;
        }
        op_.predefined() ? copy(so_far, end) : Buffer(so_far).pack(total);
    }

private:
    /// The program's function gets copies, which it may scribble on.
    [[nodiscard]] Array as_operand(std::byte* place, const Array& room) const {
        if (op_.predefined()) return room.at(place);
        Buffer(room).unpack(place);
        return room;
    }

    Reduction op_;
    ScratchArray partial_;
    ScratchArray operand_;
};

/// The longest array that is combined whole, in one barrier. Longer ones are cut into a slice for each rank.
inline constexpr Count longest_combined_whole = 4 * KiB;

/// Only one team keeps rank order, if near ranks are not consecutive.
inline bool may_follow_locality(const Collective& coll, const Reduction& op) {
    return op.commutative() || coll.area().group().locality().in_rank_order;
}

inline const Teams& teams_for_slices(const Collective& coll, const Reduction& op) {
    const Locality& locality = coll.area().group().locality();
    return may_follow_locality(coll, op) ? locality.by_domain : locality.flat;
}

}  // namespace chorus::coll
