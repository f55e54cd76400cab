// Accesses: finding their place in a window, and choosing the way there.
#pragma once

#include "datatype/wide_types.hpp"
#include "rma/epochs.hpp"
#include "rma/offload.hpp"

namespace chorus::rma {

/// For an access that does not fit what is known of its target. Returns if that may change.
void describe_or_refuse(Window& window, Rank rank, Aint displacement, Int128 lower, Int128 upper);
void require_attached(const Window& window, Buffer place);

inline bool in_epoch(const Window& window, const Target& target) {
    return target.claim >= Claim::started || window.access_epoch == Epoch::fence;
}

/// Where the elements are. Fails outside an epoch, or outside the window as far as this process can tell.
inline Buffer locate(Window& window, Rank rank, Aint displacement, Count count, const Datatype& type) {
    const Target& target = window.target(rank);
    if (!in_epoch(window, target)) require_access(window, rank);
    if (count == 0 || type.size() == 0) return {};
    const Int128 offset = Int128{displacement} * target.extent.unit;
    const Int128 span = Int128{count - 1} * type.extent();
    const Int128 lower = offset + type.true_bounds().lower + (span < 0 ? span : 0);
    const Int128 upper = offset + type.true_bounds().upper + (span > 0 ? span : 0);
    const bool dynamic = window.flavor == WindowFlavor::dynamic;
    if (lower < 0 || upper > (dynamic ? INT64_MAX : target.extent.size)) [[unlikely]] {
        describe_or_refuse(window, rank, displacement, lower, upper);
        return locate(window, rank, displacement, count, type);
    }
    const Buffer place(displace(displace(nullptr, target.base), static_cast<Aint>(offset)), count, type);
    if (dynamic && target.direct) require_attached(window, place);
    return window.has_device_memory && &target == &window.own() ? window.own_place(place) : place;
}

/// The common case of locate(), in few steps: plain bytes that this process may load and store now. Else null.
inline std::byte* locate_mapped(const Window& window, const Target& target, Aint displacement, Count size) {
    Aint offset = 0;
    if (__builtin_mul_overflow(displacement, target.extent.unit, &offset)) return nullptr;
    const bool fits = offset >= 0 && size > 0 && size <= target.extent.size - offset;
    return fits && target.direct && in_epoch(window, target) ? displace(nullptr, target.base + offset) : nullptr;
}

Ref<Request> perform_served(Window& window, Access access);

/// Returns null if the access is complete already.
inline Ref<Request> perform(Window& window, const Access& access) {
    if (access.place.empty()) return {};
    if (needs_card(window, access)) return Offload::issue_update(window, access);
    const Target& target = window.target(access.rank);
    if (!target.direct) return perform_served(window, access);
    if (access.action == Action::put) {
        copy(access.operand, access.place);
    } else if (access.action == Action::get) {
        copy(access.place, access.result);
    } else {
        access.update.apply_directly(access.place, target.update_lock, access.operand, access.result);
    }
    return {};
}

}  // namespace chorus::rma
