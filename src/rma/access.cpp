#include "rma/access.hpp"

namespace chorus::rma {
namespace {

/// Only the target knows what it has attached. It can refuse one frame whole; of anything longer it is asked first.
void ask_whether_attached(Window& window, const Access& access) {
    const Callbacks::HoldBack completions(window.worker.callbacks);
    const Ref<Request> probe =
        Transfer::issue(window, {Action::probe, access.rank, access.place, {}, {}, access.types, true});
    await(window, *probe);
}

/// For a put or get that is known to lie in the window. Says whether it is done.
bool copy_by_cma(Window& window, const Access& access) {
    const bool puts = access.action == Action::put;
    const Buffer& local = puts ? access.operand : access.result;
    const Count always_from = window.worker.tuning.rma_cma_from;
    Target& target = window.target(access.rank);
    Count& credit = target.cma_credit;
    if (window.worker.job.fault_tolerant || !local.contiguous() || (local.size() < always_from && credit == 0))
        return false;
    credit = std::max<Count>(credit - 1, 0);
    const auto here = reinterpret_cast<Aint>(local.data());
    const Aint there = target.address + reinterpret_cast<Aint>(access.place.data());
    if (local.size() >= always_from && (puts ? slow_as_one_copy(there, here) : slow_as_one_copy(here, there)))
        return false;
    DirectAccess* cma = window.comm->endpoint_at(access.rank).link->direct_access();
    return cma != nullptr && target.on_node && (puts ? cma->write(local, there) : cma->read(local, there));
}

/// Two cores that copy through the caches are twice as quick as the kernel's copy by one. Under a lock, the target has
/// a progress thread to finish the work, should it leave MPI meanwhile.
bool target_shares_copy(Window& window, const Access& access) {
    if (access.place.size() < window.worker.tuning.rma_cma_from || window.access_epoch < Epoch::lock) return false;
    DirectAccess* cma = window.comm->endpoint_at(access.rank).link->direct_access();
    return cma != nullptr && cma->claim_idle_peer();
}

/// It waits, as for a copy by CMA, because the target is idle only now.
Ref<Request> copy_with_target(Window& window, const Access& access) {
    const Callbacks::HoldBack completions(window.worker.callbacks);
    Ref<Request> transfer = Transfer::issue(window, access);
    wait_for(window, *transfer);
    return transfer;
}

/// A flush or fence has to hear that the target has served it. An access that is likely to be the only one before that
/// asks for the answer itself, which saves the frame of a probe. MPI_Win_complete needs no answer.
bool answer_saves_a_probe(Window& window, const Access& access) {
    const Count longest = access.action == Action::put ? max_payload : Update::longest;
    return std::exchange(window.target(access.rank).had_lone_access, false) && access.result.empty() &&
           access.place.contiguous() && access.place.size() <= longest && !access.operand.on_device() &&
           window.access_epoch != Epoch::start && !window.is_tallying() && !access.watched;
}

}  // namespace

void describe_or_refuse(Window& window, Rank rank, Aint displacement, Int128 lower, Int128 upper) {
    Target& target = window.target(rank);
    if (!target.described) {
        const Callbacks::HoldBack completions(window.worker.callbacks);
        Extent extent{};
        await(window, *Transfer::issue(
                          window, {Action::describe, rank, {nullptr, sizeof extent}, {}, bytes_of(extent), {}, true}));
        target.extent = extent;
        target.described = true;
        return;
    }
    const auto shown = [](Int128 offset) {
        return static_cast<Aint>(offset < INT64_MIN ? INT64_MIN : offset > INT64_MAX ? INT64_MAX : offset);
    };
    const std::string room = window.flavor == WindowFlavor::dynamic
                                 ? "those are no addresses"
                                 : text("rank {} has {} bytes in {}", rank, target.extent.size, window.label());
    fail(Err::rma_range, "target_disp is {}, so the access spans bytes {} to {}, but {}", displacement, shown(lower),
         shown(upper - 1), room);
}

void require_attached(const Window& window, Buffer place) {
    if (!window.regions.cover(place))
        fail(Err::rma_range, "the access of {} bytes is not all in memory that this rank has attached", place.size());
}

Ref<Request> perform_served(Window& window, Access access) {
    if (window.card() != nullptr && access.action != Action::update && access.place.contiguous()) {
        if (Ref<Request> offload = Offload::try_copy(window, access)) return offload;
    }
    bool in_window = window.flavor != WindowFlavor::dynamic;
    if (!in_window && !Transfer::fits_one_frame(window, access.place)) {
        ask_whether_attached(window, access);
        in_window = true;
    }
    if (access.action != Action::update) {
        if (!access.place.contiguous()) {
            access.update =
                Update::of(access.action == Action::put ? OpKind::replace : OpKind::no_op, datatype(Basic::byte));
            access.action = Action::update;
        } else if (target_shares_copy(window, access)) {
            return copy_with_target(window, access);
        } else if (in_window && copy_by_cma(window, access)) {
            return {};
        }
    }
    access.confirmed = answer_saves_a_probe(window, access);
    return !access.confirmed && Transfer::at_once(window, access) ? Ref<Request>() : Transfer::issue(window, access);
}

}  // namespace chorus::rma
