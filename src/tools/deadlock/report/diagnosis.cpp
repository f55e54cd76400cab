#include "tools/deadlock/report/diagnosis.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/printable.hpp"
#include "base/text.hpp"

namespace chorus::launcher {
namespace {

using Lines = std::vector<std::string>;
using Ranks = std::vector<Rank>;

constexpr std::size_t most_of_a_kind = 4;
constexpr std::size_t longest_cycle_shown = 6;
constexpr std::string_view finalize = "MPI_Finalize";

struct Waiting {
    Rank rank;
    const WaitingCall* call;
    const Need* need;
};

void append_some(Lines& to, const Lines& lines, std::string_view kind) {
    for (std::size_t i = 0; i < std::min(lines.size(), most_of_a_kind); ++i)
        to.push_back(text("{}: {}", kind, lines[i]));
    if (lines.size() > most_of_a_kind) to.push_back(text("{}: and {} more", kind, lines.size() - most_of_a_kind));
}

class Diagnosis {
public:
    explicit Diagnosis(const Snapshot& snapshot) : snapshot_(snapshot), waits_for_(snapshot.size()) {
        for (Rank rank = 0; rank < std::ssize(snapshot); ++rank) {
            if (const auto& answer = snapshot[rank].answer) read_answer(rank, *answer);
        }
    }

    Lines findings() {
        Lines lines;
        look_at_collectives(lines);
        for (const Waiting& waiting : waiting_) {
            if (waiting.need->peer >= 0) depends(waiting, {waiting.need->peer});
            if (waiting.need->kind == Need::Kind::other) depends(waiting, ranks_in(waiting.need->others));
        }
        if (const Ranks cycle = find_cycle(); !cycle.empty()) lines.push_back("cycle: " + cycle_in_words(cycle));
        append_some(lines, dead_ends(), "dead end");
        append_some(lines, near_misses(), "near miss");
        return lines;
    }

private:
    void read_answer(Rank rank, const RankAnswer& answer) {
        for (const WaitingCall& call : answer.waits) {
            if (answer.stall == 0 && !call.polling) continue;  // A rank that is merely between two messages.
            for (const Need& need : call.needs) waiting_.push_back({rank, &call, &need});
        }
        for (const Need& message : answer.unreceived) unreceived_from_.emplace(message.peer, std::pair(rank, &message));
    }

    /// Only what a rank cannot do without. That every rank waits in MPI_Finalize for the others explains nothing.
    void depends(const Waiting& waiting, const Ranks& on) {
        const bool has_choice = waiting.call->one_is_enough && waiting.call->needs.size() > 1;
        if (has_choice || (waiting.call->call == finalize && waiting.need->kind == Need::Kind::collective)) return;
        for (std::size_t i = 0; i < std::min(on.size(), most_of_a_kind); ++i) waits_for_[waiting.rank].insert(on[i]);
    }

    [[nodiscard]] bool has_begun(Rank rank, const Need& collective) const {
        const auto& answer = snapshot_[rank].answer;
        return answer && std::ranges::any_of(answer->collectives, [&](CollectivesBegun begun) {
                   const bool same_lane = begun.next_tag % collective_lanes == collective.tag % collective_lanes;
                   return begun.context == collective.context && same_lane && begun.next_tag > collective.tag;
               });
    }

    void look_at_collectives(Lines& lines) {
        std::map<std::pair<std::uint64_t, int>, std::vector<Waiting>> collectives;
        for (const Waiting& waiting : waiting_) {
            if (waiting.need->kind == Need::Kind::collective)
                collectives[{waiting.need->context, waiting.need->tag}].push_back(waiting);
        }
        std::set<std::string> absences;
        std::set<std::string> mismatches;
        for (const auto& [key, present] : collectives) {
            const Need& need = *present[0].need;
            std::map<std::string, Ranks> callers;
            std::set<Rank> here;
            for (const Waiting& one : present) {
                callers[printable(one.need->what.empty() ? one.call->call : one.need->what)].push_back(one.rank);
                here.insert(one.rank);
            }
            Ranks missing = ranks_in(need.others);
            std::erase_if(missing, [&](Rank rank) { return here.contains(rank) || has_begun(rank, need); });
            for (const Waiting& one : present) depends(one, missing);

            const std::string& call = callers.begin()->first;
            const std::string comm = printable(need.comm);
            const bool all_stalled =
                std::ranges::all_of(ranks_in(need.others), [&](Rank rank) { return is_stalled(rank); });
            if (callers.size() > 1) {
                std::string calls;
                for (const auto& [name, ranks] : callers) calls += text("; {} in {}", ranks_in_words(ranks), name);
                mismatches.insert(text("different calls meet on {}:{}", comm, calls.substr(1)));
            } else if (missing.empty() && all_stalled) {
                mismatches.insert(
                    text("every rank has come to {} on {}, or a call in its place; try mpiexec --check", call, comm));
            }
            if (!missing.empty() && call != finalize)
                absences.insert(text("{} on {} has not been called by {}", call, comm, ranks_in_words(missing)));
        }
        append_some(lines, {absences.begin(), absences.end()}, "missing");
        append_some(lines, {mismatches.begin(), mismatches.end()}, "mismatch");
    }

    [[nodiscard]] bool is_stalled(Rank rank) const {
        return snapshot_[rank].answer && snapshot_[rank].answer->stall != 0;
    }

    /// Takes away the ranks that depend on no other, until each that is left depends on one that is left.
    [[nodiscard]] Ranks find_cycle() const {
        std::vector<std::set<Rank>> left = waits_for_;
        std::vector<Ranks> awaited_by(left.size());
        Ranks leaves;
        for (Rank rank = 0; rank < std::ssize(left); ++rank) {
            for (const Rank other : left[rank]) awaited_by[other].push_back(rank);
            if (left[rank].empty()) leaves.push_back(rank);
        }
        for (std::size_t i = 0; i < leaves.size(); ++i) {
            for (const Rank rank : awaited_by[leaves[i]]) {
                left[rank].erase(leaves[i]);
                if (left[rank].empty()) leaves.push_back(rank);
            }
        }
        auto rank =
            static_cast<Rank>(std::ranges::find_if(left, [](const auto& on) { return !on.empty(); }) - left.begin());
        if (rank == std::ssize(left)) return {};
        Ranks path;
        for (std::set<Rank> seen; seen.insert(rank).second; rank = *left[rank].begin()) path.push_back(rank);
        return {std::ranges::find(path, rank), path.end()};
    }

    static std::string cycle_in_words(const Ranks& cycle) {
        if (cycle.size() == 1) return text("rank {} waits for itself", cycle[0]);
        std::string words = text("rank {} waits for {}", cycle[0], cycle[1]);
        const bool whole = cycle.size() <= longest_cycle_shown;
        for (std::size_t i = 2; i < (whole ? cycle.size() : 3); ++i) words += text(", which waits for {}", cycle[i]);
        if (!whole) words += text(", and so on through {} ranks to {}", cycle.size(), cycle.back());
        return text("{}, which waits for {}", words, cycle[0]);
    }

    [[nodiscard]] Lines dead_ends() const {
        std::map<Rank, Ranks> awaited_by;
        for (Rank rank = 0; rank < std::ssize(waits_for_); ++rank) {
            for (const Rank other : waits_for_[rank]) awaited_by[other].push_back(rank);
        }
        Lines lines;
        for (const auto& [rank, waiters] : awaited_by) {
            const RankView& state = snapshot_[rank];
            const bool finalizes = state.answer && waits_for_[rank].empty() &&
                                   std::ranges::count(state.answer->waits, finalize, &WaitingCall::call) > 0;
            if (!state.exit && !finalizes) continue;
            lines.push_back(text("{} wait{} for rank {}, which has {}", ranks_in_words(waiters),
                                 waiters.size() > 1 ? "" : "s", rank, state.exit ? "exited" : "called MPI_Finalize"));
        }
        return lines;
    }

    [[nodiscard]] Lines near_misses() const {
        Lines lines;
        std::set<std::string> seen;
        for (const Waiting& waiting : waiting_) {
            if (waiting.need->kind != Need::Kind::receive) continue;
            std::string line = near_miss(waiting.rank, *waiting.need);
            if (!line.empty() && seen.insert(line).second) lines.push_back(std::move(line));
        }
        return lines;
    }

    /// A message that nothing has received, and that differs from the wanted one in one way; the likeliest slip first.
    [[nodiscard]] std::string near_miss(Rank rank, const Need& wanted) const {
        const auto differences = [&](const Need& sent) {
            return std::array{wanted.tag >= 0 && sent.tag != wanted.tag, sent.context != wanted.context,
                              wanted.peer != anyone && sent.peer != wanted.peer};
        };
        const auto first_with = [&](std::array<bool, 3> pattern) -> const Need* {
            const std::vector<Need>& here = snapshot_[rank].answer->unreceived;
            const auto found = std::ranges::find(here, pattern, differences);
            return found != here.end() && found->peer >= 0 ? &*found : nullptr;
        };
        if (const Need* sent = first_with({true, false, false}))
            return text("rank {} sent tag {}, rank {} waits for tag {}", sent->peer, sent->tag, rank, wanted.tag);
        if (const Need* sent = first_with({false, true, false})) {
            return text("rank {} sent on {}, rank {} waits on {}", sent->peer, printable(sent->comm), rank,
                        sent->comm == wanted.comm ? "another" : printable(wanted.comm));
        }
        if (wanted.peer < 0) return "";
        for (auto [next, end] = unreceived_from_.equal_range(wanted.peer); next != end; ++next) {
            const auto [holder, sent] = next->second;
            if (holder != rank && differences(*sent) == std::array<bool, 3>{})
                return text("rank {} sent tag {} to rank {}, rank {} waits for it", wanted.peer, sent->tag, holder,
                            rank);
        }
        if (const Need* sent = first_with({false, false, true}))
            return text("rank {} sent tag {}, rank {} waits for it from rank {}", sent->peer, sent->tag, rank,
                        wanted.peer);
        return "";
    }

    const Snapshot& snapshot_;
    std::vector<Waiting> waiting_;
    std::vector<std::set<Rank>> waits_for_;                              ///< By rank.
    std::multimap<Rank, std::pair<Rank, const Need*>> unreceived_from_;  ///< By sender: where it lies, and what.
};

}  // namespace

Lines diagnose(const Snapshot& snapshot) { return Diagnosis(snapshot).findings(); }

}  // namespace chorus::launcher
