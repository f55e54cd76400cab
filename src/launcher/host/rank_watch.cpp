#include "launcher/host/rank_watch.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "os/processes.hpp"
#include "platform/linux/wake.hpp"

namespace chorus::launcher {

bool RankWatch::Tests::update(const RankState& state) {
    constexpr int looks_between_tests = 25;  // Enough for a loop that sleeps for two seconds.
    const std::uint32_t tests = state.empty_tests;
    const std::uint32_t work = state.work_done;
    looks_left = std::exchange(count, tests) != tests ? looks_between_tests : std::max(looks_left - 1, 0);
    if (std::exchange(work_done, work) != work) looks_left = 0;
    return looks_left > 0;
}

std::optional<Quiescence> RankWatch::look() {
    Quiescence all{.quiescent = true, .idle = true};
    for (int local_rank = 0; local_rank < std::ssize(stalls_); ++local_rank) {
        if (!stalls_[local_rank]) continue;
        const std::uint64_t stall = starter_.state(local_rank).stall;
        const bool blocked = std::exchange(*stalls_[local_rank], stall) == stall && stall != 0;
        all.quiescent &= blocked;
        all.idle &= tests_[local_rank].update(starter_.state(local_rank)) || blocked;
    }
    return std::exchange(quiescence_, all) != all ? std::optional(all) : std::nullopt;
}

StatusSamples RankWatch::ask(Question question) {
    StatusSamples all{question.number};
    for (int local_rank = 0; local_rank < std::ssize(stalls_); ++local_rank) {
        if (!stalls_[local_rank]) continue;
        RankState& state = starter_.state(local_rank);
        const pid_t pid = starter_.pid_here(state.pid);
        // Before the ring, which makes a sleeping rank run.
        const auto process = state.launcher_sees_pid ? status_of_process(pid) : std::nullopt;
        all.samples.push_back({starter_.ranks()[local_rank], pid, state.phase, process ? process->state : '?',
                               state.stall != 0, tests_[local_rank].looks_left > 0});
        if (question.for_records) {
            state.records_wanted |= 1U;
            syscall(SYS_futex, &state.records_wanted, FUTEX_WAKE, INT_MAX);
            continue;
        }
        if (const pid_t successor = state.successor; successor != 0) {
            all.samples.back().pid = starter_.pid_here(successor);
            all.samples.back().phase = RankState::Phase::not_started;
        }
        state.question = question.number;
        wake(state);
    }
    return all;
}

void RankWatch::announce_addresses() {
    const JobDirectory& directory = starter_.directory();
    const int published = directory.published();
    if (!directory.has_rank_under_way() || std::exchange(addresses_announced_, published) == published) return;
    for (int local_rank = 0; local_rank < std::ssize(stalls_); ++local_rank) wake(starter_.state(local_rank));
}

void RankWatch::announce_deaths(std::span<const Rank> ranks) {
    const std::size_t known = dead_.size();
    for (const Rank rank : ranks) {
        if (dead_.insert(rank).second) starter_.directory().dead_ranks()[dead_.size() - 1] = rank;
    }
    for (int local_rank = 0; local_rank < std::ssize(stalls_) && dead_.size() > known; ++local_rank) {
        starter_.state(local_rank).deaths = static_cast<int>(dead_.size());
        wake(starter_.state(local_rank), true);  // A dead rank may have taken a ring, and not have woken the sleeper.
    }
}

void RankWatch::dismiss() {
    for (int local_rank = 0; local_rank < std::ssize(stalls_); ++local_rank) {
        ++starter_.state(local_rank).dismissals;
        wake(starter_.state(local_rank));
    }
}

bool RankWatch::all_have_started() const {
    for (int local_rank = 0; local_rank < std::ssize(stalls_); ++local_rank) {
        if (stalls_[local_rank] && !starter_.state(local_rank).dispensable) return false;
    }
    return starter_.directory().has_all_addresses();
}

std::vector<Processes> RankWatch::processes(const std::function<pid_t(int)>& launched) const {
    for (int local_rank = 0; local_rank < std::ssize(stalls_); ++local_rank) {
        const RankState& state = starter_.state(local_rank);
        if (state.successor != 0 || (!state.has_joined && launched(local_rank) != 0)) return {};
    }
    std::vector<Processes> by_file;
    for (int local_rank = 0; local_rank < std::ssize(stalls_); ++local_rank) {
        const RankState& state = starter_.state(local_rank);
        const pid_t pid = state.launcher_sees_pid ? starter_.pid_here(state.pid) : launched(local_rank);
        const std::string file = executable_of(pid).value_or(starter_.file_for(local_rank));
        if (by_file.empty() || by_file.back().file != file) by_file.push_back({file});
        by_file.back().ranks.push_back(starter_.ranks()[local_rank]);
        by_file.back().pids.push_back(pid);
    }
    return by_file;
}

void RankWatch::wake(const RankState& state, bool in_any_case) {
    const Count offset = state.doorbell;
    const Count end = offset + Count{sizeof(Doorbell)};
    if (offset <= 0 || offset % Count{alignof(Doorbell)} != 0) return;
    if (end > std::ssize(memory_)) {
        struct stat file{};
        if (fstat(starter_.memory_file(), &file) != 0 || end > file.st_size) return;
        const Count size = round_up(end, MiB);
        void* mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, starter_.memory_file(), 0);
        if (mapped == MAP_FAILED) return;
        if (!memory_.empty()) munmap(memory_.data(), memory_.size());
        memory_ = {static_cast<std::byte*>(mapped), static_cast<std::size_t>(size)};
    }
    Doorbell& bell = *reinterpret_cast<Doorbell*>(&memory_[offset]);
    if (bell.take_ring() || in_any_case) wake_sleepers(bell);
}

}  // namespace chorus::launcher
