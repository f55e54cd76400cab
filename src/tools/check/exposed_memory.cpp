#include "tools/check/exposed_memory.hpp"

#include <pthread.h>
#include <unwind.h>

#include "rma/window.hpp"
#include "tools/check/reporting.hpp"

namespace chorus::tools {
namespace {

/// MPI forbids it, but many programs do it once the last epoch is over, and come to no harm.
constexpr const char* freed_early = "a window's memory is freed before the window";

AddressRange stack_of_this_thread() {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
    void* lowest = nullptr;
    std::size_t size = 0;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    return {reinterpret_cast<Aint>(lowest), reinterpret_cast<Aint>(lowest) + static_cast<Aint>(size)};
}

/// The stack pointer of the function that has made the call in progress, or zero. Its variables lie above that.
Aint callers_stack_pointer() {
    Aint found = 0;
    const auto look = [](_Unwind_Context* frame, void* result) {
        if (_Unwind_GetIP(frame) != reinterpret_cast<_Unwind_Ptr>(Call::current()->return_address()))
            return _URC_NO_REASON;
        *static_cast<Aint*>(result) = static_cast<Aint>(_Unwind_GetCFA(frame));
        return _URC_END_OF_STACK;
    };
    _Unwind_Backtrace(look, &found);
    return found;
}

Party exposing(const Site& site, AddressRange memory) {
    return own_part(site, text("exposes {} bytes", memory.size()));
}

void report_memory(Severity severity, std::string headline, std::vector<Party> parties) {
    report_once({Mistake::window_memory, severity, std::move(headline), std::move(parties)});
}

void report_unless_mapped(AddressRange memory) {
    if (is_mapped(memory)) return;
    report_memory(Severity::error, "a window is given memory that does not exist", {exposing(current_site(), memory)});
}

/// Of regions that do not overlap each other, the last that overlaps `memory`, or null.
const auto* overlapping(const auto& regions, AddressRange memory) {
    const auto after = regions.lower_bound(memory.end);
    const auto* last = after != regions.begin() ? &std::prev(after)->second : nullptr;
    return last != nullptr && last->memory.shared_with(memory).size() > 0 ? last : nullptr;
}

}  // namespace

void ExposedMemory::add_window(const Window& window) {
    const AddressRange memory{window.own().base, window.own().base + window.own().extent.size};
    if (memory.size() == 0) return;
    Region region{memory, &current_site()};
    if (window.flavor == WindowFlavor::create) {
        if (!is_mapped(memory)) return report_unless_mapped(memory);
        if (const AddressRange stack = stack_of_this_thread(); stack.holds(memory)) region.stack = stack;
    }
    for (const auto& [other_window, other] : windows_) {
        // MPI allows overlaps. A window over all or a part of another is meant, but this looks like a wrong size.
        const Count shared = memory.shared_with(other.memory).size();
        if (shared <= 0 || memory.holds(other.memory) || other.memory.holds(memory)) continue;
        report_memory(Severity::warning, "windows overlap in part",
                      {exposing(*other.site, other.memory),
                       own_part(current_site(), text("exposes {} of the same bytes", shared))});
    }
    windows_[&window] = region;
}

void ExposedMemory::remove_window(const Window& window) {
    attached_.erase(&window);
    const auto entry = windows_.extract(&window);
    if (!entry || entry.mapped().freed != nullptr) return;
    const Region& region = entry.mapped();
    if (window.flavor != WindowFlavor::create) return report_if_exposed(region.memory);
    if (const auto loss = witness_of_loss(region))
        report_memory(Severity::warning, freed_early, {exposing(*region.site, region.memory), *loss});
}

void ExposedMemory::attach(const Window& window, AddressRange memory) {
    if (memory.size() == 0) return;
    report_unless_mapped(memory);
    auto& regions = attached_[&window];
    if (const Region* other = overlapping(regions, memory)) {
        const Count shared = memory.shared_with(other->memory).size();
        return report_memory(Severity::error, "memory is attached to a window twice",
                             {exposing(*other->site, other->memory),
                              own_part(current_site(), text("exposes {} of the same bytes", shared))});
    }
    regions.emplace(memory.start, Region{memory, &current_site()});
}

void ExposedMemory::detach(const Window& window, Aint start) { attached_[&window].erase(start); }

void ExposedMemory::remove_block(Aint start) {
    if (const auto block = blocks_.extract(~start)) report_if_exposed({start, start + block.mapped()});
}

void ExposedMemory::report_if_exposed(AddressRange freed) {
    const auto freeing = [](const Region& region) -> std::vector<Party> {
        return {exposing(*region.site, region.memory), own_part(current_site(), "frees their memory")};
    };
    for (auto& [window, region] : windows_) {
        if (region.freed != nullptr || region.memory.shared_with(freed).size() <= 0) continue;
        region.freed = &current_site();
        report_memory(Severity::warning, freed_early, freeing(region));
    }
    for (const auto& [window, regions] : attached_) {
        if (const Region* region = overlapping(regions, freed))
            report_memory(Severity::warning, "memory is freed while it is attached to a window", freeing(*region));
    }
}

/// The call in progress, if it finds that the program has given up the memory without telling MPI.
std::optional<Party> ExposedMemory::witness_of_loss(const Region& region) {
    const Aint top = region.stack.size() > 0 ? callers_stack_pointer() : 0;
    if (top > region.memory.start && top <= region.stack.end)
        return own_part(current_site(), "finds that they were variables of a function that has returned");
    if (!is_mapped(region.memory)) return own_part(current_site(), "finds them gone");
    return {};
}

void ExposedMemory::verify(const Window& window) const {
    const auto found = windows_.find(&window);
    if (found == windows_.end() || window.flavor != WindowFlavor::create) return;
    const Region& region = found->second;
    const auto loss = region.freed != nullptr ? own_part(*region.freed, "frees their memory") : witness_of_loss(region);
    if (!loss) return;
    report_memory(Severity::error, "a window is used after its memory is freed",
                  {exposing(*region.site, region.memory), *loss});
}

}  // namespace chorus::tools
