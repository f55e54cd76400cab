#include "rma/creation.hpp"

#include <algorithm>
#include <climits>
#include <system_error>

#include "coll/combine.hpp"
#include "coll/operations.hpp"
#include "coll/select/selection.hpp"
#include "construct/communicators.hpp"
#include "rma/allocations.hpp"
#include "rma/target.hpp"
#include "rma/transfer.hpp"

namespace chorus::rma {
namespace {

enum class Backing : std::int64_t { nothing, own_memory, shared_file };

/// What each rank tells the others that it can share memory with.
struct Description {
    Aint base;
    Extent extent;
    Arena::Offset locks;
    Count shared_offset;  ///< Where the memory is in the job's, or zero.
    Backing backing;
    RemoteMemory key;
};

constexpr Count nobody = INT_MAX;

/// Collective. The first rank for which `holds` is true, or `nobody`.
Count first_rank_where(Comm& comm, bool holds) {
    return combine_number(comm, OpKind::min, holds ? comm.rank() : nobody);
}

/// A shared window is mapped by all its ranks, even if they are of different jobs or talk over a network.
Ref<Comm> gather_sharers(Window& window) {
    const Group& group = *window.comm->group;
    if (window.flavor != WindowFlavor::shared && !group.shares_memory()) {
        const NodeLayout& layout = group.layout();
        window.sharers = layout.ranks_here;
        const Ref<Comm> on_node = make<Comm>(mix(window.context(), layout.own_node), layout.local);
        on_node->name = window.comm->name;
        on_node->fail_with(*window.comm);
        return on_node;
    }
    for (Rank rank = 0; rank < window.size(); ++rank) {
        if (!window.worker.peers.shares_machine_with(group[rank])) {
            fail(Err::rma_shared, "rank {} of comm is on another machine; split comm with MPI_COMM_TYPE_SHARED first",
                 rank);
        }
    }
    window.sharers = {0, window.size()};
    return window.comm;
}

Backing allocate(Window& window, Comm& sharers, const Exposure& exposure, const Hints& hints) {
    const bool adjoining = window.flavor == WindowFlavor::shared && hints.get("alloc_shared_noncontig") != "true";
    window.memory =
        std::make_unique<WindowMemory>(sharers, WindowMemory::Wish{exposure.size, exposure.alignment, adjoining});
    const WindowMemory::Part& part = window.memory->parts[sharers.rank()];
    window.own().base = reinterpret_cast<Aint>(part.data);
    window.own().update_lock = part.lock;
    return part.data == nullptr ? Backing::nothing : part.lock == nullptr ? Backing::own_memory : Backing::shared_file;
}

/// Of the sharers, or `nobody`.
Count first_without_memory(const Window& window, const std::vector<Description>& all) {
    const bool must_share = window.flavor == WindowFlavor::shared && window.size() > 1;
    for (int sharer = 0; sharer < window.sharers.size(); ++sharer) {
        if (all[sharer].backing < (must_share ? Backing::shared_file : Backing::own_memory))
            return window.sharers[sharer];
    }
    return nobody;
}

void expose_to_cards(Window& window) {
    Network* network = window.worker.network_if_made();
    if (network == nullptr || window.worker.job.fault_tolerant) return;
    window.may_use_card = network->card() != nullptr;
    Target& own = window.own();
    if (window.may_use_card && own.extent.size > 0 && !window.has_device_memory)
        window.registration = window.card()->expose({displace(nullptr, own.base), own.extent.size});
    if (window.registration) own.key = window.registration->remote;
}

/// A card updates one word at a time, and is far slower than the CPU within a node. So the program has to ask for it.
bool wants_card_atomics(const Window& window, const Hints& hints) {
    const Count granularity = parse_integer(hints.get("mpi_accumulate_granularity").value_or("")).value_or(0);
    const Target& own = window.own();
    return granularity > 0 && granularity <= 8 && window.may_use_card && window.card()->has_atomics() &&
           window.flavor != WindowFlavor::dynamic &&
           (own.extent.size == 0 || (window.registration && own.base % 8 == 0));
}

/// A tally would hear too late of a refusal, and never of a death. The checks need each access in place before the
/// fence's collective, and another job may have other settings.
bool wants_tally(const Window& window) {
    const NodeLayout& layout = window.comm->group->layout();
    return layout.oversubscribed && layout.most_ranks > 1 && window.flavor != WindowFlavor::dynamic &&
           !window.worker.job.fault_tolerant && !process.checking && !window.comm->group->has_guests();
}

/// Collective. Finds out what holds for all ranks, which is all that is kept of those on other nodes. Returns the least
/// `first_without_memory`.
Count survey_nodes(Window& window, const Hints& hints, Count first_without_memory) {
    const auto [size, unit] = window.own().extent;
    // A card knows only the ranks of its own job.
    const Count job = wants_card_atomics(window, hints) ? static_cast<Count>(window.worker.job.id / 2 | 1) : 0;
    std::array least{size, -size, unit, -unit, first_without_memory, job, -job};
    combine_numbers(*window.comm, OpKind::min, least);
    window.card_atomics = least[5] != 0 && least[5] == -least[6];
    if (least[2] == -least[3]) {
        window.least_extent = {least[0], least[2]};
        window.same_extents = least[0] == -least[1];
    }
    return least[4];
}

/// Makes a target direct if its memory is from MPI_Alloc_mem and can be mapped, or if it has none.
void map_block(Window& window, Target& target, const Description& described) {
    if (target.direct || target.epoch_lock == nullptr) return;
    if (described.extent.size > 0) {
        if (described.shared_offset == 0 || !Mapping::plentiful()) return;
        try {
            window.mappings.emplace_back(*window.worker.job.memory.file, described.shared_offset,
                                         described.extent.size);
        } catch (const Error&) {
            return;
        }
        target.base = reinterpret_cast<Aint>(window.mappings.back().data());
    }
    target.update_lock = &locks_at(window.worker, described.locks).update;
    target.direct = true;
}

void describe_sharer(Window& window, int sharer, const Description& described) {
    const Rank rank = window.sharers[sharer];
    const PeerId member = (*window.comm->group)[rank];
    const bool neighbor = window.worker.peers.shares_memory_with(member);
    if (neighbor) window.neighbors.push_back(member);
    if (rank == window.comm->rank()) return;
    Target& target = window.target(rank);
    const WindowMemory::Part part = window.memory ? window.memory->parts[sharer] : WindowMemory::Part{};
    target.direct = part.lock != nullptr && described.backing == Backing::shared_file;
    target.base = target.direct ? reinterpret_cast<Aint>(part.data) : 0;
    target.address = described.base;
    target.extent = described.extent;
    target.key = described.key;
    target.described = target.on_node = true;
    target.update_lock = part.lock;
    if (described.locks != 0 && neighbor) target.epoch_lock = &locks_at(window.worker, described.locks).epoch;
}

bool sharers_need_frames(Window& window) {
    const auto is_served = [&](Rank rank) {
        return !window.target(rank).direct || window.target(rank).epoch_lock == nullptr;
    };
    return window.size() > 1 && (window.shared_locks == 0 || std::ranges::any_of(window.sharers, is_served));
}

}  // namespace

Ref<Window> create_window(Comm& parent, WindowFlavor flavor, const Exposure& exposure, const Hints& hints) {
    Ref<Window> window = make<Window>(hidden_child_of(parent, parent.group), flavor);
    window->comm->name = "a window";
    window->comm->revoke_with(parent);
    const bool fault_tolerant = parent.worker.job.fault_tolerant;
    const Ref<Comm> sharers = gather_sharers(*window);
    const bool spans_nodes = sharers->size() < window->size();
    Target& own = window->own();
    own.base = reinterpret_cast<Aint>(exposure.base);
    own.extent = {exposure.size, exposure.unit};
    window->has_device_memory = exposure.on_device;
    window->unit_attribute = exposure.unit <= INT_MAX ? static_cast<int>(exposure.unit) : undefined;
    const bool allocates = flavor == WindowFlavor::allocate || flavor == WindowFlavor::shared;
    const Backing backing = allocates ? allocate(*window, *sharers, exposure, hints) : Backing::own_memory;
    if (flavor != WindowFlavor::dynamic) window->regions.add(own.base, exposure.size);
    const bool shareable =
        flavor == WindowFlavor::create && exposure.size > 0 && window->shared_locks != 0 && !fault_tolerant;
    const Count shared_offset = shareable ? shared_offset_of(own.base, exposure.size) : 0;
    if (shared_offset != 0) own.update_lock = &locks_at(window->worker, window->shared_locks).update;
    if (spans_nodes && backing != Backing::nothing) expose_to_cards(*window);
    if (spans_nodes && wants_tally(*window)) window->tally.emplace();

    // This rank's part is ready, as it must be: a rank that leaves the collective first may send frames at once.
    const Description description{own.base, own.extent, window->shared_locks, shared_offset, backing, own.key};
    std::vector<Description> all(sharers->size());
    run_blocking(*sharers, coll::allgather, {.bytes = sizeof description}, bytes_of(description),
                 Blocks(bytes_of_all(all), sizeof description));
    Count failed = first_without_memory(*window, all);
    if (spans_nodes) failed = survey_nodes(*window, hints, failed);
    if (failed != nobody) {
        const std::string& trouble = window->memory->trouble;
        fail(Err::no_mem, "rank {} cannot get the window's memory{}{}", failed, trouble.empty() ? "" : ": ", trouble);
    }

    const bool has_blocks = std::ranges::any_of(all, &Description::shared_offset);
    for (int sharer = 0; sharer < sharers->size(); ++sharer) {
        describe_sharer(*window, sharer, all[sharer]);
        if (has_blocks) map_block(*window, window->target(window->sharers[sharer]), all[sharer]);
    }
    window->served = spans_nodes || sharers_need_frames(*window);
    // Ranks may differ in what they can map, so they have to agree on whether any needs frames.
    if (has_blocks && !spans_nodes) window->served = first_rank_where(*window->comm, window->served) != nobody;
    if (window->served) {
        window->worker.serves_windows = true;
        set_hints(*window, hints);
    } else {
        window->apply_hints(hints);  // It starts no thread, so there is nothing to agree on.
    }
    if (!fault_tolerant) window->comm->stand_alone();  // Other ranks may reach its memory until all have freed it.
    return window;
}

void set_hints(Window& window, const Hints& hints) {
    std::string trouble;
    try {
        window.apply_hints(hints);
    } catch (const std::system_error& error) {
        trouble = text(": {}", error.what());
    }
    if (const Count rank = first_rank_where(*window.comm, !trouble.empty()); rank != nobody)
        fail(Err::other, "rank {} cannot start the thread that serves the window{}", rank, trouble);
}

bool retire(Window& window, bool needs_it_again) {
    Worker& worker = window.worker;
    wait_until(worker, [&] { return window.abandoned_locks == 0 || window.broken(); }, "the lock of a window");
    complete_all(window, Completion::remote);
    const ErrorCode error = attempt([&] {
        if (window.tally) window.tally->settle(*window.comm);
        needs_it_again = combine_number(*window.comm, OpKind::max, needs_it_again ? 1 : 0) != 0;
    });
    if (error == 0) return needs_it_again;
    if (!window.broken()) throw error_with(error);
    // A link may still be sending the answer to a get from the window's memory.
    const auto has_let_go = [](const auto& entry) { return entry.second.link->release_memory(); };
    wait_until(worker, [&] { return std::ranges::all_of(worker.endpoints.all(), has_let_go); });
    return false;
}

}  // namespace chorus::rma
