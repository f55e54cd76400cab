// Copy plans: where a datatype's bytes lie, with everything merged that can be, and walks over any part of them.
#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "base/basics.hpp"
#include "datatype/block_list.hpp"

namespace chorus {

struct Plan;

/// Something repeated at a fixed distance: a stretch of contiguous bytes, or else a whole inner plan.
struct Run {
    Aint offset = 0;
    Count repeats = 1;
    Aint stride = 0;
    Count bytes = 0;  ///< The packed size of one repeat.
    std::shared_ptr<const Plan> inner;
    Count packed_start = 0;  ///< The packed size of the runs before this one, for seeking.

    [[nodiscard]] Count packed_size() const { return repeats * bytes; }
    [[nodiscard]] bool contiguous() const { return repeats == 1 && !inner; }
};

/// Plans share their inner plans. However a datatype was built, its plan nests no deeper than its size has bits, so it
/// is safe to recurse over and quick to seek in.
struct Plan {
    mutable PoolVector<Run> runs;  ///< If the plan is listed, only all_runs() may touch them.
    int depth = 1;

    /// A plan of many short stretches lists its bytes as blocks of one size, which are copied with no branch between
    /// them. Their places count from `listed_base`.
    int listed_size = 0;
    Aint listed_base = 0;
    PoolVector<std::int32_t> listed_places;

    [[nodiscard]] bool listed() const { return listed_size > 0; }

    /// Copying needs only the list, and finding the runs in it takes several times as long as making it. So that waits
    /// until they are wanted: for a file, a window or a GPU.
    [[nodiscard]] const PoolVector<Run>& all_runs() const {
        if (listed()) find_runs();
        return runs;
    }

    /// Whether it is a few stretches, with few bytes in all.
    [[nodiscard]] bool is_a_struct() const {
        return depth == 1 && !listed() && packed_size() <= 512 &&
               std::ranges::all_of(runs, [](const Run& run) { return run.repeats <= 4; });
    }

    [[nodiscard]] Count packed_size() const {
        if (listed()) return listed_size * std::ssize(listed_places);
        return runs.empty() ? 0 : runs.back().packed_start + runs.back().packed_size();
    }

    void find_runs() const;
};

struct Repetition {
    Count times;
    Aint stride;
};

/// Adds `part` to the end of `plan`: repeated as `inner` says, all that as `outer` says, and moved by `offset`.
void append(Plan& plan, const std::shared_ptr<const Plan>& part, Repetition inner, Repetition outer, Aint offset);

void append_stretch(Plan& plan, Aint offset, Count bytes);

/// A listed plan for blocks of elements that are one stretch of `element_size` bytes; null if runs would suit better.
std::shared_ptr<const Plan> listed_plan(const BlockList& list, Count element_size);

/// Finishes a plan that has been appended to: rearranges it, if it has become too deep.
std::shared_ptr<const Plan> balanced(Plan&& plan);

/// A visitor that only copies. It takes listed blocks all at once, and the members of an array of structs one by one.
template <class Visit>
concept Copier = requires(Visit copier, const Plan& plan, std::span<const std::int32_t> places) {
    copier.listed(Aint{}, Count{}, places);
    copier.structs(Aint{}, plan, Repetition{});
};

/// Visits packed bytes [from, from + wanted) of a plan that lists its blocks.
void walk_listed(const Plan& plan, Aint base, Count from, Count wanted, Copier auto& copier) {
    const Count size = plan.listed_size;
    const Aint first = base + plan.listed_base;
    std::span places = std::span(plan.listed_places).subspan(from / size);
    if (const Count within = from % size; within > 0) {
        const Count taken = std::min(wanted, size - within);
        copier(first + places.front() + within, taken, 1, 0);
        places = places.subspan(1);
        wanted -= taken;
    }
    copier.listed(first, size, places.first(wanted / size));
    if (wanted % size > 0) copier(first + places[wanted / size], wanted % size, 1, 0);
}

/// Visits packed bytes [skip, skip + size) of `run`, in order: visit(address, bytes, repeats, stride).
template <class Visit>
void walk(const Run& run, Aint base, Count skip, Count size, Visit& visit) {
    const auto walk_one_repeat = [&](Aint address, Count from, Count wanted) {
        if (!run.inner) return visit(address + from, wanted, 1, 0);
        if constexpr (Copier<Visit>) {
            if (run.inner->listed()) return walk_listed(*run.inner, address, from, wanted, visit);
        }
        const PoolVector<Run>& parts = run.inner->all_runs();
        auto part = parts.begin();
        if (from > 0) part = std::ranges::upper_bound(parts, from, {}, &Run::packed_start) - 1;
        for (from -= part->packed_start; wanted > 0; ++part, from = 0) {
            const Count taken = std::min(wanted, part->packed_size() - from);
            if (part->contiguous()) {
                visit(address + part->offset + from, taken, 1, 0);
            } else if (!part->inner && taken == part->packed_size()) {
                visit(address + part->offset, part->bytes, part->repeats, part->stride);
            } else {
                walk(*part, address, from, taken, visit);
            }
            wanted -= taken;
        }
    };
    Aint address = base + run.offset;
    if (skip > 0) {
        address += skip / run.bytes * run.stride;
        if (const Count within = skip % run.bytes; within > 0) {
            const Count taken = std::min(size, run.bytes - within);
            walk_one_repeat(address, within, taken);
            address += run.stride;
            size -= taken;
        }
    }
    if (!run.inner && size >= run.bytes) {
        const Count whole = size / run.bytes;
        visit(address, run.bytes, whole, run.stride);
        address += whole * run.stride;
        size -= whole * run.bytes;
    }
    if constexpr (Copier<Visit>) {
        if (size / 4 >= run.bytes && run.inner->is_a_struct()) {
            const Count whole = size / run.bytes;
            visit.structs(address, *run.inner, {whole, run.stride});
            address += whole * run.stride;
            size -= whole * run.bytes;
        }
    }
    for (; size > 0; size -= run.bytes, address += run.stride) walk_one_repeat(address, 0, std::min(size, run.bytes));
}

}  // namespace chorus
