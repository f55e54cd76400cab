// Activities on windows: a few epochs, each with any kind of synchronization.
#include <algorithm>

#include "random/window.hpp"

namespace test {
namespace {

/// An origin and a target, by their ranks.
using Pair = std::pair<int, int>;

std::vector<Pair> any_pairs(Step& step) {
    std::vector<Pair> pairs;
    const std::vector<int> ranks = numbers_below(length_of(step.comm.local()));
    for (const int origin : ranks)
        for (const int target : ranks)
            if (!step.random.one_in(3)) pairs.emplace_back(origin, target);
    return step.random.shuffled(pairs);
}

Subgroup window_group(const Window& window, const std::vector<int>& ranks) {
    MPI_Group whole = MPI_GROUP_NULL;
    MPI_Win_get_group(window.handle, &whole);
    return {whole, ranks};
}

/// An epoch comes in two halves, between which other steps run. Its beginning keeps each origin away from a target
/// until that has checked its memory from the epoch before.
struct Epoch {
    const char* name;
    void (*begin)(Step&, Window&);
    void (*end)(Step&, Window&);
};

void begin_fence(Step& step, Window& window) {
    MPI_Win_fence(step.random.pick<int>({0, MPI_MODE_NOPRECEDE}), window.handle);
    for (const auto& [origin, target] : any_pairs(step)) window.transfer(origin, target, Access::active);
}

void end_fence(Step&, Window& window) {
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.handle);
    window.check_memory();
}

void post_and_start(Step& step, Window& window) {
    const std::vector<Pair> pairs = any_pairs(step);
    std::vector<int> origins;
    std::vector<int> targets;
    for (const auto& [origin, target] : pairs) {
        if (target == step.comm.my_rank()) origins.push_back(origin);
        if (origin == step.comm.my_rank()) targets.push_back(target);
    }
    MPI_Win_post(window_group(window, origins).handle, 0, window.handle);
    MPI_Win_start(window_group(window, targets).handle, 0, window.handle);
    for (const auto& [origin, target] : pairs) window.transfer(origin, target, Access::active);
}

void complete_and_wait(Step&, Window& window) {
    MPI_Win_complete(window.handle);
    MPI_Win_wait(window.handle);
    window.check_memory();
}

/// No lock is held while another is awaited, nor across the pause.
void lock_each(Step& step, Window& window) {
    MPI_Barrier(step.comm.handle);
    for (const auto& [origin, target] : any_pairs(step)) {
        const bool exclusive = step.random.one_in(2);
        const bool mine = origin == step.comm.my_rank();
        if (mine) MPI_Win_lock(exclusive ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target, 0, window.handle);
        window.transfer(origin, target, exclusive ? Access::exclusive : Access::passive);
        if (mine) MPI_Win_unlock(target, window.handle);
    }
}

void end_passive(Step& step, Window& window) {
    MPI_Barrier(step.comm.handle);
    window.check_memory_under_lock();
}

void lock_all(Step& step, Window& window) {
    MPI_Barrier(step.comm.handle);
    MPI_Win_lock_all(step.random.pick<int>({0, MPI_MODE_NOCHECK}), window.handle);
    for (const auto& [origin, target] : any_pairs(step)) window.transfer(origin, target, Access::passive);
    MPI_Win_flush_all(window.handle);
    window.check_fetched();
    for (const auto& [origin, target] : any_pairs(step)) window.transfer(origin, target, Access::passive);
}

void unlock_all(Step& step, Window& window) {
    MPI_Win_unlock_all(window.handle);
    end_passive(step, window);
}

constexpr Epoch epochs[] = {
    {"a fence epoch", begin_fence, end_fence},
    {"a post and start epoch", post_and_start, complete_and_wait},
    {"lock epochs", lock_each, end_passive},
    {"a lock_all epoch", lock_all, unlock_all},
};

Activity use_window(Step& step, Flavour flavour) {
    Window window(step, flavour);
    for (const int rounds = step.random.between(1, 3); step.round < rounds; ++step.round) {
        const Epoch& epoch = epochs[step.random.below(std::size(epochs))];
        step.note(epoch.name);
        epoch.begin(step, window);
        co_await other_steps;
        epoch.end(step, window);
        window.check_fetched();
        if (flavour == Flavour::dynamic && step.random.below(2) == 0) window.attach_again();
    }
}

bool on_one_node(const Communicator& comm) {
    const auto is_near = [&](int process) { return node_of[process] == node_of[comm.groups[0][0]]; };
    return intra(comm) && std::ranges::all_of(comm.groups[0], is_near);
}

const bool windows_added = add_activities({
    {"win_create", [](Step& step) { return use_window(step, Flavour::create); }, 3, intra},
    {"win_alloc_mem", [](Step& step) { return use_window(step, Flavour::alloc_mem); }, 3, intra},
    {"win_allocate", [](Step& step) { return use_window(step, Flavour::allocate); }, 5, intra},
    {"win_allocate_shared", [](Step& step) { return use_window(step, Flavour::allocate_shared); }, 3, on_one_node},
    {"win_dynamic", [](Step& step) { return use_window(step, Flavour::dynamic); }, 3, intra},
});

}  // namespace
}  // namespace test
