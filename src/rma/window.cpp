#include "rma/window.hpp"

#include <unordered_map>

#include "comm/memory_kinds.hpp"
#include "engine/worker.hpp"

namespace chorus {
Window::Window(Ref<Comm> own_comm, WindowFlavor flavor)
    : ErrorScope(kind),
      comm(std::move(own_comm)),
      worker(comm->worker),
      service(worker.service<rma::WindowService>()),
      flavor(flavor),
      shared_locks(worker.shm.arena().allocate(sizeof(rma::Locks))),
      hints{{"no_locks", "false"},
            {"accumulate_ordering", "rar,raw,war,waw"},
            {"accumulate_ops", "same_op_no_op"},
            {"mpi_accumulate_granularity", "0"},
            {"same_size", "false"},
            {"same_disp_unit", "false"}} {
    if (flavor == WindowFlavor::shared) hints.set("alloc_shared_noncontig", "false");
    own().direct = own().described = true;
    own().epoch_lock = shared_locks != 0 ? &rma::locks_at(worker, shared_locks).epoch : &private_lock_;
    service.windows[context()] = this;
}

Window::~Window() {
    service.windows.erase(context());
    service.last_named = nullptr;
    if (shared_locks != 0 && !broken()) worker.shm.arena().release(shared_locks, sizeof(rma::Locks));
}

Rank Window::end_of_run_on_node(int step) const {
    Rank rank = comm->rank() + step;
    while (rank >= 0 && rank < size_ && worker.peers.shares_memory_with((*comm->group)[rank])) rank += step;
    return rank;
}

rma::Target& Window::add_target(Rank rank) {
    if (rank < 0 || rank >= size_) fail(Err::other, "a frame names rank {} of a window that has {}", rank, size_);
    rma::Target& added = far_.emplace(rank);
    added.extent = least_extent;
    added.described = same_extents;
    return added;
}

bool rma::WindowService::has_given_up(Context window) const {
    if (!worker.failures.any()) return false;
    const auto found = windows.find(window);
    return found == windows.end() || found->second->broken();
}

Window& rma::WindowService::window_for(const Arrival& arrival) {
    const Context context = arrival.frame.second;
    if (last_named != nullptr && last_named->context() == context) return *last_named;
    const auto found = windows.find(context);
    if (found == windows.end()) fail(Err::other, "a frame names a window that has been freed, or was never made");
    return *(last_named = found->second);
}

void Window::apply_hints(const Hints& given) {
    for (const auto& [key, value] : given.entries()) {
        const std::optional<std::string_view> old = hints.get(key);
        const auto is_flag = [](std::string_view word) { return word == "true" || word == "false"; };
        if (old && is_flag(*old) == is_flag(value)) hints.set(key, value);
    }
    note_memory_kinds(*comm, given);
    // Without locks, a target takes part in every epoch, and serves its origins then. But keys that an origin has
    // borrowed may be recalled at any time.
    const bool borrows_keys = flavor == WindowFlavor::dynamic && may_use_card;
    if (!served || (hints.get("no_locks") == "true" && !borrows_keys)) {
        background_progress_.reset();
    } else if (!background_progress_) {
        background_progress_.emplace(worker);
    }
}

}  // namespace chorus
