// Copy plans: where a datatype's bytes lie, with everything merged that can be, and walks over any part of them.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "base/basics.hpp"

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
    std::vector<Run> runs;
    int depth = 1;

    [[nodiscard]] Count packed_size() const {
        return runs.empty() ? 0 : runs.back().packed_start + runs.back().packed_size();
    }
};

/// `plan`, repeated `repeats` times at `stride`, as one run if it is more than one repeat.
std::shared_ptr<const Plan> repeat(std::shared_ptr<const Plan> plan, Count repeats, Aint stride);

/// Adds `part`, moved by `offset`, to the end of `plan`.
void append(Plan& plan, const std::shared_ptr<const Plan>& part, Aint offset);

/// Finishes a plan that has been appended to: rearranges it, if it has become too deep.
std::shared_ptr<const Plan> balanced(Plan plan);

/// Visits packed bytes [skip, skip + size) of `run`, in order: visit(address, bytes, repeats, stride).
template <class Visit>
void walk(const Run& run, Aint base, Count skip, Count size, Visit& visit) {
    const auto walk_one_repeat = [&](Aint address, Count from, Count wanted) {
        if (!run.inner) return visit(address + from, wanted, 1, 0);
        auto part = run.inner->runs.begin();
        if (from > 0) part = std::ranges::upper_bound(run.inner->runs, from, {}, &Run::packed_start) - 1;
        for (from -= part->packed_start; wanted > 0; ++part, from = 0) {
            const Count taken = std::min(wanted, part->packed_size() - from);
            if (part->contiguous()) {
                visit(address + part->offset + from, taken, 1, 0);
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
    for (; size > 0; size -= run.bytes, address += run.stride) walk_one_repeat(address, 0, std::min(size, run.bytes));
}

}  // namespace chorus
