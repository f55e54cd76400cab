// Windows and their synchronization.
#include "api/alignment.hpp"
#include "api/entry.hpp"
#include "comm/memory_kinds.hpp"
#include "rma/creation.hpp"
#include "rma/epochs.hpp"
#include "tools/check/memory_uses.hpp"
#include "tools/check/one_sided.hpp"

namespace chorus::api {
namespace {

using rma::Claim;
using rma::Completion;

Ref<Window> create(Comm& comm, WindowFlavor flavor, const rma::Exposure& exposure, const Hints& hints) {
    require_intra(comm, "comm");
    not_negative(exposure.size, "size", Err::size);
    if (exposure.unit <= 0) fail(Err::disp, "disp_unit is {}, but must be positive", exposure.unit);
    Ref<Window> window = rma::create_window(comm, flavor, exposure, hints);
    if (process.checking) tools::note_window(*window);
    return window;
}

void require_memory(Memory base, Aint size) {
    if (base.address == nullptr && size > 0) fail(Err::arg, "base is a null pointer, but size is {}", size);
}

void win_create(Memory base, Aint size, Aint unit, const Hints& hints, Comm& comm, HandleOut<Window> result) {
    require_memory(base, size);
    rma::Exposure exposure{base.address, size, unit};
    exposure.on_device = base.bytes(size).on_device();
    result.set(create(comm, WindowFlavor::create, exposure, hints));
}

void win_create_dynamic(const Hints& hints, Comm& comm, HandleOut<Window> result) {
    result.set(create(comm, WindowFlavor::dynamic, {}, hints));
}

template <WindowFlavor flavor>
void allocate(Aint size, Aint unit, const Hints& hints, Comm& comm, void*& base, HandleOut<Window> result) {
    const Ref<Window> window = create(comm, flavor, {nullptr, size, unit, alignment_in(hints)}, hints);
    base = displace(nullptr, window->own().base);
    result.set(window);
}

constexpr auto win_allocate = allocate<WindowFlavor::allocate>;
constexpr auto win_allocate_shared = allocate<WindowFlavor::shared>;

void win_free(HandleInOut<Window> handle) {
    const Ref<Window> window = *handle;
    rma::require_no_epoch(*window);
    if (process.checking && !window->broken()) tools::check_end_of_window(*window);
    if (!window->broken()) announce_construction(*window->comm, undefined, true);
    // A callback may free the memory, so it runs once no rank uses that. It may also access the window, and if it
    // fails, the other ranks still go on.
    const bool any_has_callbacks = rma::retire(*window, !window->attributes.empty());
    const ErrorCode error = window->attributes.discard(*window);
    if (any_has_callbacks) rma::retire(*window);
    handle.close();
    if (error != 0) throw error_with(error);
    rma::report_failure(*window);
}

void require_dynamic(const Window& window) {
    if (window.flavor != WindowFlavor::dynamic)
        fail(Err::rma_flavor, "{} was not made by MPI_Win_create_dynamic", window.label());
}

void win_attach(Window& window, Memory base, Aint size) {
    require_dynamic(window);
    require_memory(base, not_negative(size, "size", Err::size));
    window.attachments.attach(base.bytes(size));
    if (process.checking) tools::note_attachment(window, base.address, size);
}

void win_detach(Window& window, Memory base) {
    require_dynamic(window);
    if (!window.attachments.detach(reinterpret_cast<Aint>(base.address))) {
        fail(Err::rma_range, "base is {}, where no memory that is attached to {} begins",
             static_cast<void*>(base.address), window.label());
    }
    if (process.checking) tools::note_detachment(window, base.address);
}

Rank member(Named<Rank> rank, const Window& window) {
    if (static_cast<unsigned>(rank.value) >= static_cast<unsigned>(window.size())) [[unlikely]]
        refuse_rank(rank.value, rank.name, window.size(), window.label(), Err::rank);
    return rank.value;
}

/// Memory that this process cannot reach with loads and stores has the size zero.
void win_shared_query(Window& window, Named<Rank> rank, Aint& size, auto& unit, void*& base) {
    if (rank.value == proc_null) {
        const auto first =
            std::ranges::find_if(window.sharers, [&](Rank any) { return window.target(any).extent.size > 0; });
        rank.value = first != window.sharers.end() ? *first : 0;
    }
    const rma::Target& target = window.target(member(rank, window));
    size = target.direct ? target.extent.size : 0;
    base = displace(nullptr, size > 0 ? target.base : 0);
    set_or_undefined(unit, std::max<Aint>(target.extent.unit, 1));
}

void win_get_group(const Window& window, HandleOut<Group> group) { group.set(window.comm->group); }
void win_set_info(Window& window, const Hints& hints) {
    announce_construction(*window.comm, undefined, true);
    Hints changeable = hints;
    for (const char* settled : {"alloc_shared_noncontig", "mpi_accumulate_granularity"}) changeable.erase(settled);
    rma::set_hints(window, changeable);
    if (process.checking) tools::note_window_hints(window);
}

void win_get_info(const Window& window, HandleOut<Info> result) {
    const Ref<Info> info = make<Info>(window.hints);
    report_memory_kinds(*window.comm, info->hints);
    result.set(info);
}

bool asserts(int assertion, int mode) {
    constexpr int modes =
        MPI_MODE_NOCHECK | MPI_MODE_NOPRECEDE | MPI_MODE_NOPUT | MPI_MODE_NOSTORE | MPI_MODE_NOSUCCEED;
    if ((assertion & ~modes) != 0)
        fail(Err::assert, "assert is {}, which is not a combination of the MPI_MODE_NO constants", assertion);
    return (assertion & mode) != 0;
}

tools::Assertions for_check(int assertion) {
    return {asserts(assertion, MPI_MODE_NOCHECK), asserts(assertion, MPI_MODE_NOPRECEDE),
            asserts(assertion, MPI_MODE_NOPUT), asserts(assertion, MPI_MODE_NOSUCCEED)};
}

void announce_completion(Window& window, Rank target, Completion completion) {
    if (process.checking) [[unlikely]]
        tools::check_completion(window, target, completion);
}

void announce_lock(Window& window) {
    if (process.checking) [[unlikely]]
        tools::note_lock(window);
}

std::vector<Rank> members(const Group& group, int assertion, const Window& window) {
    asserts(assertion, 0);
    std::vector<Rank> ranks;
    for (const PeerId member : group.members) ranks.push_back(window.comm->group->rank_of(member));
    if (const auto outsiders = std::ranges::count(ranks, undefined); outsiders > 0)
        fail(Err::group, "group has {} processes that are not in {}", outsiders, window.label());
    return ranks;
}

void win_fence(int assertion, Window& window) {
    if (process.checking) tools::check_fence(window, for_check(assertion));
    rma::fence(window, !asserts(assertion, MPI_MODE_NOSUCCEED));
}

void win_post(const Group& group, int assertion, Window& window) {
    const std::vector<Rank> origins = members(group, assertion, window);
    rma::post(window, origins);
    if (process.checking) tools::note_post(window, origins, for_check(assertion));
}

void win_start(const Group& group, int assertion, Window& window) {
    rma::start(window, members(group, assertion, window));
    if (process.checking) tools::note_start(window, for_check(assertion));
}

void win_complete(Window& window) {
    if (process.checking) tools::check_end_of_access(window);
    rma::end_access(window);
}

void win_wait(Window& window) {
    rma::wait_for_origins(window);
    if (process.checking) tools::note_end_of_exposure(window);
}

void win_test(Window& window, int& flag) {
    flag = rma::test_for_origins(window);
    if (process.checking && flag != 0) tools::note_end_of_exposure(window);
}

void win_lock(Named<int> type, Named<Rank> rank, int assertion, Window& window) {
    if (type.value != MPI_LOCK_SHARED && type.value != MPI_LOCK_EXCLUSIVE)
        fail(Err::locktype, "lock_type is {}, but must be MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE", type.value);
    const Claim checked = type.value == MPI_LOCK_SHARED ? Claim::shared : Claim::exclusive;
    const Claim claim = asserts(assertion, MPI_MODE_NOCHECK) ? Claim::unchecked : checked;
    if (rank.value == proc_null) return;
    rma::lock(window, member(rank, window), claim);
    announce_lock(window);
}

void win_unlock(Named<Rank> rank, Window& window) {
    if (rank.value == proc_null) return;
    announce_completion(window, member(rank, window), Completion::remote);
    rma::unlock(window, rank.value);
}

void win_lock_all(int assertion, Window& window) {
    rma::lock_all(window, asserts(assertion, MPI_MODE_NOCHECK) ? Claim::unchecked : Claim::shared);
    announce_lock(window);
}

void win_unlock_all(Window& window) {
    announce_completion(window, any_source, Completion::remote);
    rma::unlock_all(window);
}

template <Completion completion>
void flush(Named<Rank> rank, Window& window) {
    if (rank.value == proc_null) return;
    announce_completion(window, member(rank, window), completion);
    rma::flush(window, rank.value, completion);
}

template <Completion completion>
void flush_all(Window& window) {
    announce_completion(window, any_source, completion);
    rma::flush_all(window, completion);
}

constexpr auto win_flush = flush<Completion::remote>;
constexpr auto win_flush_local = flush<Completion::local>;
constexpr auto win_flush_all = flush_all<Completion::remote>;
constexpr auto win_flush_local_all = flush_all<Completion::local>;

/// A program may be polling for a dead rank's put.
void win_sync(Window& window) {
    rma::sync(window);
    window.comm->require_intact();
}

}  // namespace
}  // namespace chorus::api

#include "generated/windows.inc"
