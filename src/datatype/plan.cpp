#include "datatype/plan.hpp"

#include <bit>
#include <numeric>
#include <span>

#include "process/short_lock.hpp"

namespace chorus {
namespace {

/// A longer plan is referred to instead of copied, so that a plan's size stays in proportion to its datatype's.
constexpr std::size_t most_runs_to_copy = 8;

constexpr Count fewest_runs_to_list = 32;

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

/// Whether so many runs, cut into so many blocks of one size, are quicker to copy from a list.
bool worth_listing(Count runs, Count blocks, Count size) {
    constexpr Count largest_block = 32;
    constexpr Count most_blocks_a_run = 8;
    return runs >= fewest_runs_to_list && size <= largest_block && blocks <= most_blocks_a_run * runs;
}

/// Fills in a plan's list, stretch by stretch.
class Lister {
public:
    Lister(Aint base, Count blocks, Count size) : base_(base), size_(size), places_(blocks), next_(places_.data()) {}

    /// Whether the stretch is near enough to the base.
    [[nodiscard]] bool reaches(Aint offset, Count bytes) const {
        return offset - base_ >= INT32_MIN && offset - base_ <= INT32_MAX - bytes;
    }

    void add(Aint offset) { *next_++ = static_cast<std::int32_t>(offset - base_); }
    void add(Aint offset, Count bytes) {
        for (Count at = 0; at < bytes; at += size_) add(offset + at);
    }

    void finish(Plan& plan) {
        plan.listed_size = static_cast<int>(size_);
        plan.listed_base = base_;
        plan.listed_places = std::move(places_);
    }

private:
    Aint base_;
    Count size_;
    PoolVector<std::int32_t> places_;
    std::int32_t* next_;
};

void list_blocks(Plan& plan) {
    if (plan.listed() || std::ssize(plan.runs) < fewest_runs_to_list || plan.depth > 1) return;
    Count size = plan.runs.front().bytes;
    for (const Run& run : plan.runs) {
        if (run.bytes != size) size = std::gcd(size, run.bytes);
    }
    const Count blocks = plan.packed_size() / size;
    if (!worth_listing(std::ssize(plan.runs), blocks, size)) return;
    Lister list(plan.runs.front().offset, blocks, size);
    for (const Run& run : plan.runs) {
        for (Count i = 0; i < run.repeats; ++i) {
            if (!list.reaches(run.offset + i * run.stride, run.bytes)) return;
            list.add(run.offset + i * run.stride, run.bytes);
        }
    }
    list.finish(plan);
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
    const bool few_runs = !part->listed() && part->runs.size() <= most_runs_to_copy;
    if (inner.times == 1 && outer.times == 1 && few_runs) {
        for (const Run& run : part->runs) append(plan, run, offset);
        return;
    }
    Run run = few_runs && part->runs.size() == 1 ? part->runs.front() : as_one_run(part);
    repeat(run, inner);
    repeat(run, outer);
    append(plan, std::move(run), offset);
}

void Plan::find_runs() const {
    const ShortLock lock;  // Threads on different sides share datatypes.
    if (!runs.empty()) return;
    Plan found;
    for (const std::int32_t place : listed_places) append_stretch(found, listed_base + place, listed_size);
    runs = std::move(found.runs);
}

std::shared_ptr<const Plan> listed_plan(const BlockList& list, Count element_size) {
    const auto [elements, lowest, highest, unit, adjoining, changes_of_gap] = list.survey;
    // Where many adjoin, the merged stretches may share a larger size. A run spans about two changes.
    if (3 * adjoining > std::ssize(list.blocks)) return nullptr;
    if (!worth_listing(changes_of_gap / 2, elements / unit, unit * element_size)) return nullptr;
    Lister lister(lowest, elements / unit, unit * element_size);
    if (!lister.reaches(highest, element_size)) return nullptr;
    if (elements == unit * std::ssize(list.blocks)) {
        for (const Block& block : list.blocks) lister.add(block.displacement);
    } else {
        for (const Block& block : list.blocks) lister.add(block.displacement, block.length * element_size);
    }
    Plan plan;
    lister.finish(plan);
    return finished(std::move(plan));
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
            for (const Run& part : run.inner->all_runs()) append(opened, part, run.offset);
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
