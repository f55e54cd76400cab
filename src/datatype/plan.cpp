#include "datatype/plan.hpp"

#include <bit>
#include <span>

namespace chorus {
namespace {

/// A longer plan is referred to instead of copied, so that a plan's size stays in proportion to its datatype's.
constexpr std::size_t most_runs_to_copy = 8;

Run as_one_run(std::shared_ptr<const Plan> plan) {
    const Count bytes = plan->packed_size();
    return {.bytes = bytes, .inner = std::move(plan)};
}

/// Extends `last` to cover `next` too, if one run can describe both.
bool absorb(Run& last, const Run& next) {
    if (last.inner || !next.contiguous()) return false;
    if (last.repeats == 1 && next.offset == last.offset + last.bytes) {
        last.bytes += next.bytes;
        return true;
    }
    if (next.bytes != last.bytes) return false;
    if (last.repeats == 1) last.stride = next.offset - last.offset;
    if (next.offset != last.offset + last.repeats * last.stride) return false;
    ++last.repeats;
    return true;
}

int depth_of(const Run& run) { return run.inner ? run.inner->depth : 0; }

void append(Plan& plan, Run run, Aint offset = 0) {
    run.offset += offset;
    if (!plan.runs.empty() && absorb(plan.runs.back(), run)) return;
    run.packed_start = plan.packed_size();
    plan.depth = std::max(plan.depth, depth_of(run) + 1);
    plan.runs.push_back(std::move(run));
}

/// Adds `runs` to `plan` as one run, if there are any.
void append_group(Plan& plan, std::span<const Run> runs) {
    Plan group;
    for (const Run& run : runs) append(group, run);
    if (group.runs.size() == 1) append(plan, group.runs.front());
    if (group.runs.size() > 1) append(plan, as_one_run(balanced(std::move(group))));
}

}  // namespace

std::shared_ptr<const Plan> repeat(std::shared_ptr<const Plan> plan, Count repeats, Aint stride) {
    if (repeats == 1 || plan->runs.empty()) return plan;
    Run run = plan->runs.front();
    const bool alone = plan->runs.size() == 1;
    if (alone && run.contiguous() && run.bytes == stride) {
        run.bytes *= repeats;
    } else if (alone && run.repeats > 1 && __int128_t{run.repeats} * run.stride == stride) {
        run.repeats *= repeats;
    } else {
        if (!alone || run.repeats > 1) run = as_one_run(std::move(plan));
        run.repeats = repeats;
        run.stride = stride;
    }
    Plan repeated;
    append(repeated, std::move(run));
    return std::make_shared<Plan>(std::move(repeated));
}

void append(Plan& plan, const std::shared_ptr<const Plan>& part, Aint offset) {
    if (part->runs.size() > most_runs_to_copy) return append(plan, as_one_run(part), offset);
    for (const Run& run : part->runs) append(plan, run, offset);
}

// Every inner plan is within its own limit, and repeating one gains a bit of size for the level that it costs. So a
// plan is too deep only by one level, and only through one run that is not repeated and holds most of its bytes.
// Opening that run would be enough, but a datatype that is extended again and again would then copy ever more runs. So
// those on either side of the middle byte become one run each. With half the size at most, they are a level shallower.
std::shared_ptr<const Plan> balanced(Plan plan) {
    const Count size = plan.packed_size();
    const int deepest = std::bit_width(static_cast<std::uint64_t>(size) | 1);
    if (plan.depth <= deepest) return std::make_shared<Plan>(std::move(plan));

    Plan opened;
    for (const Run& run : plan.runs) {
        if (depth_of(run) < deepest) {
            append(opened, run);
        } else {
            for (const Run& part : run.inner->runs) append(opened, part, run.offset);
        }
    }
    const auto middle = std::ranges::upper_bound(opened.runs, size / 2, {}, &Run::packed_start) - 1;
    Plan halves;
    append_group(halves, {opened.runs.begin(), middle});
    append(halves, *middle);
    append_group(halves, {middle + 1, opened.runs.end()});
    return std::make_shared<Plan>(std::move(halves));
}

}  // namespace chorus
