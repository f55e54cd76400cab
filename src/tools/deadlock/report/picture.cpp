#include "tools/deadlock/report/picture.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/printable.hpp"
#include "base/text.hpp"
#include "tools/deadlock/report/diagnosis.hpp"

namespace chorus::launcher {
namespace {

constexpr std::size_t most_variants = 4;
constexpr std::size_t most_entries = 24;

using Ranks = std::vector<Rank>;
using NamePeer = std::function<std::string(Rank)>;

/// The groups in the order of their first ranks.
std::vector<std::pair<std::string, Ranks>> grouped(const Ranks& ranks, const std::function<std::string(Rank)>& key_of) {
    std::map<std::string, Ranks> by_key;
    for (const Rank rank : ranks) by_key[key_of(rank)].push_back(rank);
    std::vector<std::pair<std::string, Ranks>> groups(by_key.begin(), by_key.end());
    std::ranges::sort(groups, {}, [](const auto& group) { return group.second.front(); });
    return groups;
}

Ranks all_ranks(const Snapshot& snapshot) {
    Ranks ranks;
    while (ranks.size() < snapshot.size()) ranks.push_back(static_cast<Rank>(ranks.size()));
    return ranks;
}

std::string state_of_silent(const RankView& state) {
    using enum RankState::Phase;
    if (state.exit) return state.exit->survivable ? "dead" : "exited";
    if (!state.sample) return "no answer from the host";
    const StatusSample& sample = *state.sample;
    if (state.stopped()) return sample.stalled ? "stopped while waiting in MPI" : "stopped";
    if (sample.phase == not_started) return sample.pid == 0 ? "before MPI_Init" : "in MPI_Init";
    if (sample.phase != using_mpi) return sample.phase == finished ? "after MPI_Finalize" : "aborting";
    if (sample.stalled) return "waiting in MPI, but slow to answer";
    if (sample.state == 'S' || sample.state == 'D') return "in a system call outside MPI, or in file IO";
    return sample.state == 'R' ? "computing outside MPI" : "outside MPI";
}

class Painter {
public:
    Painter(const Snapshot& snapshot, bool with_pids) : snapshot_(snapshot), with_pids_(with_pids) {}

    std::string paint() {
        // The first thread's callers are not part of a state, since the tree shows them.
        const auto place_of = [&](Rank rank) {
            const std::vector<Thread> threads = threads_of(rank, false);
            return state_of(rank, false) + (threads.empty() ? "" : *threads[0].callers);
        };
        for (const auto& [calls, ranks] : grouped(all_ranks(snapshot_), place_of)) add_variants(ranks);
        std::ranges::sort(entries_);
        std::vector<StackLeaf> leaves;
        Ranks left_out;
        for (const auto& [ranks, state] : entries_) {
            if (leaves.size() < most_entries) {
                const std::vector<Thread> threads = threads_of(ranks[0], false);
                leaves.push_back({threads.empty() ? CallStack() : threads[0].wait->stack,
                                  text("{}{}: {}", ranks_in_words(ranks), whereabouts(ranks), state)});
            } else {
                left_out.insert(left_out.end(), ranks.begin(), ranks.end());
            }
        }
        const std::string page = tree_of(leaves, "  ");
        return left_out.empty() ? page : text("{}\n  {}: in yet other states", page, ranks_in_words(left_out));
    }

private:
    struct Thread {
        const std::string* call;
        const std::string* callers;
        std::string needs;
        const WaitingCall* wait;

        [[nodiscard]] auto words() const { return std::tie(*call, *callers, needs); }
    };

    /// Of ranks in the same calls, those with the same peers share an entry, as do those with peers equally far away.
    void add_variants(const Ranks& ranks) {
        std::map<Rank, std::array<std::string, 2>> wordings;
        std::map<std::string, int> users;
        for (const Rank rank : ranks) {
            wordings[rank] = {state_of(rank, true),
                              state_of(rank, true, [&](Rank peer) { return relative(rank, peer); })};
            for (const std::string& wording : std::set(wordings[rank].begin(), wordings[rank].end())) ++users[wording];
        }
        // A handful of ranks are easier to follow by their peers' own numbers.
        const bool few = ranks.size() <= most_variants;
        auto variants = grouped(ranks, [&](Rank rank) {
            const auto& [plain, by_distance] = wordings[rank];
            return few || users[plain] >= users[by_distance] ? plain : by_distance;
        });
        std::ranges::sort(variants, {},
                          [](const auto& one) { return std::pair(-std::ssize(one.second), one.second[0]); });
        Ranks rest;
        for (std::size_t i = 0; i < variants.size(); ++i) {
            const auto& [state, members] = variants[i];
            if (i + 1 < most_variants || variants.size() == most_variants) {
                entries_.emplace_back(members, state);
            } else {
                rest.insert(rest.end(), members.begin(), members.end());
            }
        }
        std::ranges::sort(rest);
        if (!rest.empty()) entries_.emplace_back(rest, state_of(rest[0], false) + ", with various peers or tags");
    }

    [[nodiscard]] std::string relative(Rank rank, Rank peer) const {
        const auto size = static_cast<Rank>(snapshot_.size());
        const Rank ahead = (peer - rank + size) % size;
        if (ahead == 0) return "itself";
        return 2 * ahead <= size ? text("rank (own + {})", ahead) : text("rank (own - {})", size - ahead);
    }

    /// Those that differ, in an order that does not depend on which has answered first.
    std::vector<Thread> threads_of(Rank rank, bool with_needs, const NamePeer& name_peer = {}) {
        if (!snapshot_[rank].answer) return {};
        std::vector<Thread> threads;
        for (const WaitingCall& wait : snapshot_[rank].answer->waits) {
            auto& [call, callers] = calls_[{wait.call, wait.stack}];
            if (call.empty()) {
                call = call_in_words(wait);
                callers = callers_in_lines(wait.stack, "  ");
            }
            Thread& thread = threads.emplace_back(Thread{&call, &callers, "", &wait});
            if (!with_needs) continue;
            for (const std::string& line : needs_in_words(wait, name_peer)) thread.needs += "\n  " + line;
        }
        std::ranges::sort(threads, {}, &Thread::words);
        threads.erase(std::ranges::unique(threads, {}, &Thread::words).begin(), threads.end());
        return threads;
    }

    std::string state_of(Rank rank, bool with_needs, const NamePeer& name_peer = {}) {
        std::string state;
        for (const Thread& thread : threads_of(rank, with_needs, name_peer)) {
            state += state.empty() ? *thread.call : text("\n  and a thread in {}{}", *thread.call, *thread.callers);
            state += thread.needs;
        }
        return state.empty() ? state_of_silent(snapshot_[rank]) : state;
    }

    [[nodiscard]] std::string whereabouts(const Ranks& ranks) const {
        std::set<std::string> hosts;
        for (const Rank rank : ranks) hosts.insert(snapshot_[rank].host);
        const RankView& first = snapshot_[ranks[0]];
        const bool has_pid = with_pids_ && ranks.size() == 1 && !first.exit && first.sample && first.sample->pid != 0;
        const std::string where = hosts.size() > 1 ? text("{} hosts", hosts.size()) : printable(first.host);
        return (where.empty() ? "" : " on " + where) + (has_pid ? text(" (pid {})", first.sample->pid) : "");
    }

    const Snapshot& snapshot_;
    bool with_pids_;
    std::map<std::pair<std::string, CallStack>, std::array<std::string, 2>> calls_;  ///< As in Thread.
    std::vector<std::pair<Ranks, std::string>> entries_;
};

}  // namespace

std::string picture_of(const Snapshot& snapshot, bool with_pids) {
    std::string page = Painter(snapshot, with_pids).paint();
    for (const std::string& finding : diagnose(snapshot)) page += "\n  " + finding;
    return page;
}

std::string doubts_in(const Snapshot& snapshot) {
    const auto doubt_of = [&](Rank rank) -> std::string {
        const RankView& state = snapshot[rank];
        if (state.exit) return "";
        if (state.answer && std::ranges::any_of(state.answer->waits, &WaitingCall::polling))
            return "polls, and may stop doing so";
        return state.answer ? printable(state.answer->doubt) : state.stopped() ? "is stopped" : "does not answer";
    };
    std::string page;
    for (const auto& [doubt, ranks] : grouped(all_ranks(snapshot), doubt_of)) {
        if (!doubt.empty())
            page += text("\n  no proof: {}{} {}", ranks.size() > 1 ? "each of " : "", ranks_in_words(ranks), doubt);
    }
    return page.empty() ? "\n  no proof: messages are on their way over a network" : page;
}

}  // namespace chorus::launcher
