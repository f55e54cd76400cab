#include "datatype/plan.hpp"

namespace chorus {
namespace {

/// A longer plan is referred to instead of copied, so that a plan's size stays in proportion to its datatype's.
constexpr std::size_t most_runs_to_copy = 8;

Run as_one_run(std::shared_ptr<const Plan> plan) {
    const Count bytes = plan->back().packed_start + plan->back().packed_size();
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

void append(Plan& plan, Run run, Aint offset) {
    run.offset += offset;
    if (!plan.empty() && absorb(plan.back(), run)) return;
    run.packed_start = plan.empty() ? 0 : plan.back().packed_start + plan.back().packed_size();
    plan.push_back(std::move(run));
}

}  // namespace

std::shared_ptr<const Plan> repeat(std::shared_ptr<const Plan> plan, Count repeats, Aint stride) {
    if (repeats == 1 || plan->empty()) return plan;
    Run run = plan->front();
    const bool alone = plan->size() == 1;
    if (alone && run.contiguous() && run.bytes == stride) {
        run.bytes *= repeats;
    } else if (alone && run.repeats > 1 && run.repeats * run.stride == stride) {
        run.repeats *= repeats;
    } else {
        if (!alone || run.repeats > 1) run = as_one_run(std::move(plan));
        run.repeats = repeats;
        run.stride = stride;
    }
    return std::make_shared<Plan>(1, std::move(run));
}

void append(Plan& plan, const std::shared_ptr<const Plan>& part, Aint offset) {
    if (part->size() > most_runs_to_copy) return append(plan, as_one_run(part), offset);
    for (const Run& run : *part) append(plan, run, offset);
}

}  // namespace chorus
