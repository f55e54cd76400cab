#include "datatype/plan.hpp"

#include <bit>
#include <numeric>
#include <span>

namespace chorus {
namespace {

/// A longer plan is referred to instead of copied, so that a plan's size stays in proportion to its datatype's.
constexpr std::size_t most_runs_to_copy = 8;

Run as_one_run(std::shared_ptr<const Plan> plan) {
    const Count bytes = plan->packed_size();
    return {.bytes = bytes, .inner = std::move(plan)};
}

/// Extends `last` to cover a stretch too, if one run can describe both.
bool absorb(Run& last, Aint offset, Count bytes) {
    if (last.inner) return false;
    if (last.repeats == 1 && offset == last.offset + last.bytes) {
        last.bytes += bytes;
        return true;
    }
    if (bytes != last.bytes) return false;
    if (last.repeats == 1) last.stride = offset - last.offset;
    if (offset != last.offset + last.repeats * last.stride) return false;
    ++last.repeats;
    return true;
}

int depth_of(const Run& run) { return run.inner ? run.inner->depth : 0; }

void append(Plan& plan, Run run, Aint offset = 0) {
    run.offset += offset;
    if (run.contiguous()) return append_stretch(plan, run.offset, run.bytes);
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

/// Fills in the list of blocks, if the plan has many runs and they are short.
void list_blocks(Plan& plan) {
    constexpr Count fewest_runs = 32;
    constexpr Count largest_block = 32;
    constexpr Count most_blocks_a_run = 8;
    if (std::ssize(plan.runs) < fewest_runs || plan.depth > 1) return;
    const Aint first = plan.runs.front().offset;
    Count size = plan.runs.front().bytes;
    for (const Run& run : plan.runs) {
        if (run.bytes != size) size = std::gcd(size, run.bytes);
    }
    const Count blocks = plan.packed_size() / size;
    if (size > largest_block || blocks > most_blocks_a_run * std::ssize(plan.runs)) return;
    PoolVector<std::int32_t> places(blocks);
    auto next = places.begin();
    for (const Run& run : plan.runs) {
        for (Count i = 0; i < run.repeats; ++i) {
            const Aint start = run.offset + i * run.stride - first;
            if (start < INT32_MIN || start > INT32_MAX - run.bytes) return;
            for (Count at = 0; at < run.bytes; at += size) *next++ = static_cast<std::int32_t>(start + at);
        }
    }
    plan.listed_size = static_cast<int>(size);
    plan.listed_places = std::move(places);
}

[[gnu::noinline]] std::shared_ptr<const Plan> finished(Plan&& plan) {
    list_blocks(plan);
    return std::allocate_shared<Plan>(PoolAllocator<Plan>(), std::move(plan));
}

void repeat(Run& run, Repetition repetition) {
    const auto [times, stride] = repetition;
    if (times == 1) return;
    if (run.contiguous() && run.bytes == stride) {
        run.bytes *= times;
    } else if (run.repeats > 1 && __int128_t{run.repeats} * run.stride == stride) {
        run.repeats *= times;
    } else {
        if (run.repeats > 1) {
            Plan once;
            append(once, std::move(run));
            run = as_one_run(finished(std::move(once)));
        }
        run.repeats = times;
        run.stride = stride;
    }
}

}  // namespace

[[gnu::flatten]] void append_stretch(Plan& plan, Aint offset, Count bytes) {
    if (!plan.runs.empty() && absorb(plan.runs.back(), offset, bytes)) return;
    const Count before = plan.packed_size();
    plan.runs.emplace_back(offset, 1, 0, bytes, nullptr, before);
}

[[gnu::flatten]] void append(Plan& plan, const std::shared_ptr<const Plan>& part, Repetition inner, Repetition outer,
                             Aint offset) {
    if (inner.times == 1 && outer.times == 1 && part->runs.size() <= most_runs_to_copy) {
        for (const Run& run : part->runs) append(plan, run, offset);
        return;
    }
    Run run = part->runs.size() == 1 ? part->runs.front() : as_one_run(part);
    repeat(run, inner);
    repeat(run, outer);
    append(plan, std::move(run), offset);
}

// Every inner plan is within its own limit, and repeating one gains a bit of size for the level that it costs. So a
// plan is too deep only by one level, and only through one run that is not repeated and holds most of its bytes.
// Opening that run would be enough, but a datatype that is extended again and again would then copy ever more runs. So
// those on either side of the middle byte become one run each. With half the size at most, they are a level shallower.
std::shared_ptr<const Plan> balanced(Plan&& plan) {
    const Count size = plan.packed_size();
    const int deepest = std::bit_width(static_cast<std::uint64_t>(size) | 1);
    if (plan.depth <= deepest) return finished(std::move(plan));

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
    return finished(std::move(halves));
}

}  // namespace chorus
