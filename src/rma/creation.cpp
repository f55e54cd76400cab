#include "rma/creation.hpp"

#include <algorithm>
#include <climits>
#include <system_error>

#include "coll/operations.hpp"
#include "coll/select/selection.hpp"
#include "construct/communicators.hpp"
#include "rma/allocations.hpp"
#include "rma/target.hpp"
#include "rma/transfer.hpp"

namespace chorus::rma {
namespace {

enum class Backing : std::int64_t { nothing, own_memory, shared_file };

/// What each rank tells the others.
struct Description {
    Aint base;
    Count size;
    Aint unit;
    Arena::Offset locks;
    Count shared_offset;  ///< Where the memory is in the job's, or zero.
    Backing backing;
};

/// A shared window is mapped by all its ranks, even if they are of different jobs or talk over a network.
std::vector<Rank> find_sharers(const Window& window) {
    const AddressVector& peers = window.worker.peers;
    std::vector<Rank> sharers;
    for (Rank rank = 0; rank < window.size(); ++rank) {
        const PeerId member = (*window.comm->group)[rank];
        if (window.flavor != WindowFlavor::shared && !peers.shares_memory_with(member)) continue;
        if (!peers.shares_memory_with(member) && peers.machine_of(member) != peers.machine_of(window.worker.job.rank)) {
            fail(Err::rma_shared, "rank {} of comm is on another machine; split comm with MPI_COMM_TYPE_SHARED first",
                 rank);
        }
        sharers.push_back(rank);
    }
    return sharers;
}

Backing allocate(Window& window, const Exposure& exposure, const Hints& hints) {
    const bool adjoining = window.flavor == WindowFlavor::shared && hints.get("alloc_shared_noncontig") != "true";
    window.memory = std::make_unique<WindowMemory>(*window.comm, find_sharers(window),
                                                   WindowMemory::Wish{exposure.size, exposure.alignment, adjoining});
    const WindowMemory::Part& part = window.memory->parts[window.comm->rank()];
    window.own().base = reinterpret_cast<Aint>(part.data);
    window.own().update_lock = part.lock;
    return part.data == nullptr ? Backing::nothing : part.lock == nullptr ? Backing::own_memory : Backing::shared_file;
}

void require_memory(const Window& window, const std::vector<Description>& all) {
    const bool must_share = window.flavor == WindowFlavor::shared && window.size() > 1;
    for (Rank rank = 0; rank < window.size(); ++rank) {
        if (all[rank].backing >= (must_share ? Backing::shared_file : Backing::own_memory)) continue;
        const std::string& trouble = window.memory->trouble;
        fail(Err::no_mem, "rank {} cannot get the window's memory{}{}", rank, trouble.empty() ? "" : ": ", trouble);
    }
}

void describe_target(Window& window, Rank rank, const Description& described) {
    Target& target = window.targets[rank];
    const WindowMemory::Part part = window.memory ? window.memory->parts[rank] : WindowMemory::Part{};
    target.direct = part.lock != nullptr && described.backing == Backing::shared_file;
    target.base = target.direct ? reinterpret_cast<Aint>(part.data) : described.base;
    target.size = described.size;
    target.unit = described.unit;
    target.update_lock = part.lock;
    if (described.locks != 0 && window.worker.peers.shares_memory_with((*window.comm->group)[rank]))
        target.epoch_lock = &locks_at(window.worker, described.locks).epoch;
}

bool needs_frames(const Window& window) {
    const auto is_served = [](const Target& target) { return !target.direct || target.epoch_lock == nullptr; };
    return window.size() > 1 && (window.shared_locks == 0 || std::ranges::any_of(window.targets, is_served));
}

/// Makes a target direct if its memory is from MPI_Alloc_mem and can be mapped, or if it has none.
void map_block(Window& window, Target& target, const Description& described) {
    if (target.direct || target.epoch_lock == nullptr) return;
    if (described.size > 0) {
        if (described.shared_offset == 0 || !Mapping::plentiful()) return;
        try {
            window.mappings.emplace_back(*window.worker.job.memory.file, described.shared_offset, described.size);
        } catch (const Error&) {
            return;
        }
        target.base = reinterpret_cast<Aint>(window.mappings.back().data());
    }
    target.update_lock = &locks_at(window.worker, described.locks).update;
    target.direct = true;
}

/// Collective. The first rank for which `holds` is true, if any.
std::optional<Rank> first_rank_where(Comm& comm, bool holds) {
    std::vector<char> all(comm.size());
    run_blocking(comm, coll::allgather, {.bytes = 1}, bytes_of(holds), Blocks(bytes_of_all(all), 1));
    const auto found = std::ranges::find(all, 1);
    return found != all.end() ? std::optional<Rank>(found - all.begin()) : std::nullopt;
}

/// Ranks may differ in what they can map, so they have to agree on whether any needs frames.
void map_blocks(Window& window, const std::vector<Description>& all) {
    for (Rank rank = 0; rank < window.size(); ++rank) map_block(window, window.targets[rank], all[rank]);
    window.served = first_rank_where(*window.comm, needs_frames(window)).has_value();
}

}  // namespace

Ref<Window> create_window(Comm& parent, WindowFlavor flavor, const Exposure& exposure, const Hints& hints) {
    Ref<Window> window = make<Window>(child_of(parent, parent.group), flavor);
    window->comm->name = "a window";
    Target& own = window->own();
    own.base = reinterpret_cast<Aint>(exposure.base);
    own.size = exposure.size;
    own.unit = exposure.unit;
    window->unit_attribute = exposure.unit <= INT_MAX ? static_cast<int>(exposure.unit) : undefined;
    const bool allocates = flavor == WindowFlavor::allocate || flavor == WindowFlavor::shared;
    const Backing backing = allocates ? allocate(*window, exposure, hints) : Backing::own_memory;
    if (flavor != WindowFlavor::dynamic) window->regions.add(own.base, own.size);
    const bool shareable = flavor == WindowFlavor::create && own.size > 0 && window->shared_locks != 0;
    const Count shared_offset = shareable ? shared_offset_of(own.base, own.size) : 0;
    if (shared_offset != 0) own.update_lock = &locks_at(window->worker, window->shared_locks).update;

    // This rank's part is ready, as it must be: a rank that leaves the collective first may send frames at once.
    const Description description{own.base, own.size, own.unit, window->shared_locks, shared_offset, backing};
    std::vector<Description> all(window->size());
    run_blocking(*window->comm, coll::allgather, {.bytes = sizeof description}, bytes_of(description),
                 Blocks(bytes_of_all(all), sizeof description));
    require_memory(*window, all);
    for (Rank rank = 0; rank < window->size(); ++rank) {
        if (rank != window->comm->rank()) describe_target(*window, rank, all[rank]);
    }
    window->served = needs_frames(*window);
    if (std::ranges::any_of(all, &Description::shared_offset)) map_blocks(*window, all);
    if (window->served) {
        set_hints(*window, hints);
    } else {
        window->apply_hints(hints);  // It starts no thread, so there is nothing to agree on.
    }
    return window;
}

void set_hints(Window& window, const Hints& hints) {
    std::string trouble;
    try {
        window.apply_hints(hints);
    } catch (const std::system_error& error) {
        trouble = text(": {}", error.what());
    }
    if (const std::optional<Rank> rank = first_rank_where(*window.comm, !trouble.empty()))
        fail(Err::other, "rank {} cannot start the thread that serves the window{}", *rank, trouble);
}

void retire(Window& window) {
    wait_until(window.worker, [&] { return window.abandoned_locks == 0; }, "the lock of a window");
    complete_all(window, Completion::remote);
    run_blocking(*window.comm, coll::barrier, {});
}

}  // namespace chorus::rma
