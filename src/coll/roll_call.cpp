// A call travels to its keeper as a block does in Bruck's alltoall, one bit of the distance in each step. Calls of one
// subject that meet on the way are from a stretch of consecutive ranks, so regular ones join into a single run.
#include "coll/roll_call.hpp"

#include <algorithm>

#include "coll/lists.hpp"

namespace chorus {
namespace {

using Run = RollCall::Run;

/// Makes `next` a part of `run`, if it continues that.
bool extend(Run& run, const Run& next) {
    // A stretch may wrap around, but never past the keeper. A run across that gap would interleave with later ones.
    const Rank keeper = run.subject.keeper;
    if (run.subject != next.subject || (run.first <= keeper) != (next.first <= keeper)) return false;
    const int stride = next.first - run.rank_at(run.count - 1);
    const Count key_stride = next.first_key - run.key_at(run.count - 1);
    const auto fits = [&](const Run& part) {
        return part.count == 1 || (part.stride == stride && part.key_stride == key_stride);
    };
    if (!fits(run) || !fits(next)) return false;
    run = {run.subject, run.first, run.first_key, run.count + next.count, stride, key_stride};
    return true;
}

}  // namespace

void RollCall::join_runs() {
    std::ranges::sort(runs, {}, [](const Run& run) { return std::pair(run.subject, run.first); });
    std::size_t kept = 0;
    for (const Run& run : runs) {
        if (kept == 0 || !extend(runs[kept - 1], run)) runs[kept++] = run;
    }
    runs.resize(kept);
}

Task RollCall::tell_keepers(Collective coll) {
    for (int distance = 1; distance < coll.size(); distance *= 2) {
        const auto moving = std::ranges::partition(runs, [&](const Run& run) {
            return ((run.subject.keeper - coll.rank() + coll.size()) % coll.size() & distance) == 0;
        });
        const std::vector<Run> leaving(moving.begin(), moving.end());
        const std::size_t staying = runs.size() - leaving.size();
        runs.resize(staying);
        co_await exchange_lists<Run>(coll, leaving, coll.right(distance), &runs, coll.left(distance));
        Step& step = steps_.emplace_back(Step{!leaving.empty(), {}});
        for (const Run& run : std::span(runs).subspan(staying)) step.received.push_back(run.subject);
        std::ranges::sort(step.received);
        join_runs();
    }
}

Task RollCall::tell_callers(Collective coll) {
    for (; !steps_.empty(); steps_.pop_back()) {
        const Step& step = steps_.back();
        const int distance = 1 << (steps_.size() - 1);
        std::vector<Run> wanted;
        std::ranges::copy_if(runs, std::back_inserter(wanted),
                             [&](const Run& run) { return std::ranges::binary_search(step.received, run.subject); });
        co_await exchange_lists<Run>(coll, wanted, wanted.empty() ? proc_null : coll.left(distance), &runs,
                                     step.passed_on ? coll.right(distance) : proc_null);
    }
}

}  // namespace chorus
