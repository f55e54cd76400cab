#include "launcher/common/verdict.hpp"

#include <unistd.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "launcher/common/signals.hpp"
#include "tools/deadlock/answer.hpp"

namespace chorus::launcher {
namespace {

/// Of the other errors that ranks ran into before they were ended.
constexpr std::size_t most_later_errors = 3;

std::string without_speaker(Rank rank, const std::string& why) {
    const std::string speaker = text("rank {}: ", rank);
    return why.substr(why.starts_with(speaker) ? speaker.size() : 0);
}

}  // namespace

void Verdict::rank_crashes(Rank rank, std::string_view record) {
    try {
        crashes_[rank] = decoded<Crash>(record);
    } catch (const Error&) {
        return;  // The rank has written over its own record. Its exit still tells of the signal.
    }
}

/// What to add to the news of a rank's failure. A wrapper, or a handler of the program's, may have hidden the signal.
std::string Verdict::take_crash(const Exit& exit) {
    if (has_cause_ || !crashes_.contains(exit.rank)) return "";
    const Crash crash = std::move(crashes_.extract(exit.rank).mapped());
    shown_.emplace(crash.stack, describe_signal(crash.signal));
    return (crash.signal != exit.signal ? ", after " + describe_signal(crash.signal) : "") + crash.spelled();
}

void Verdict::rank_exited(const Exit& exit, std::string_view host) {
    using enum RankState::Phase;
    const std::string who =
        text("rank {} {}on {}", exit.rank, is_spawned && exit.survivable ? "of a spawned job " : "", host);
    const auto lose = [&](int status, const std::string& why) {
        if (!exit.survivable) return end_job(status, why);
        // No survivor can make up for what a rank had left to do after MPI, such as writing the results.
        exit.phase == finished ? note_failure(status, why) : ranks_died({exit.rank}, status, why);
    };
    any_finished_ |= exit.phase == finished && !exit.survivable;
    if (exit.out_of_memory && exit.status == status_for(SIGKILL)) {
        lose(exit.status, text("{} ran out of memory, and was killed by {}", who, describe_signal(SIGKILL)));
    } else if (exit.signal != 0) {
        lose(exit.status, text("{} was killed by {}{}", who, describe_signal(exit.signal), take_crash(exit)));
    } else if (exit.phase == aborted) {
        blame_abort(exit, who);
    } else if (exit.phase == cut_off && exit.survivable) {
        show_last_words(exit.rank);
        lose(exit.status != 0 ? exit.status : 1, text("{} has aborted with status {}", who, exit.status));
    } else if (exit.phase == cut_off) {
        if (!cut_off_) cut_off_.emplace(exit, who);
    } else if (exit.phase == using_mpi) {
        lose(exit.status != 0 ? exit.status : 1,
             text("{} exited{} without calling {}{}", who, exit.status != 0 ? text(" with status {}", exit.status) : "",
                  exit.only_sessions ? "MPI_Session_finalize" : "MPI_Finalize", take_crash(exit)));
    } else if (exit.status != 0) {
        const std::string why = text("{} exited with status {}{}", who, exit.status, take_crash(exit));
        if (exit.phase == not_started) {
            end_job(exit.status, why);
        } else {  // No rank waits for it any more, and the others may be writing their results.
            note_failure(exit.status, why);
        }
    } else if (exit.phase == not_started && deserter_.empty()) {
        deserter_ = who;
        check_for_deserter();
    }
}

void Verdict::ranks_died(const std::vector<Rank>& ranks, int status, std::string_view why) {
    if (has_cause_) return;
    if (!first_death_) first_death_ = status;
    // A crash's stack follows on lines of its own.
    const std::size_t end = std::min(why.find('\n'), why.size());
    console_.say(text("{}; the job goes on without {}{}", why.substr(0, end), ranks_in_words(ranks), why.substr(end)));
}

void Verdict::blame_abort(const Exit& exit, std::string_view who) {
    if (has_cause_) return;
    show_last_words(exit.rank);
    end_job(exit.status, text("{} aborted the job with status {}", who, exit.status));
}

/// Unless another rank has said the same.
bool Verdict::show_last_words(Rank rank) {
    const auto found = last_words_.find(rank);
    if (found == last_words_.end()) return false;
    const LastWords& words = found->second;
    if (!shown_.emplace(words.stack, without_speaker(rank, words.why)).second) return false;
    console_.show({rank, STDERR_FILENO, text("chorus: {}\n", words.spelled())});
    return true;
}

void Verdict::conclude() {
    if (first_death_ && !status_ && !is_spawned && (deaths_fail_job || !any_finished_)) {
        status_ = first_death_;
        if (!any_finished_) console_.say("no rank has survived");
    }
    // With no better cause, the fault may be in a network, of which the other end can know more.
    const bool only_cut_off = cut_off_ && !has_cause_;
    if (only_cut_off) blame_abort(cut_off_->first, cut_off_->second);
    std::size_t shown = 0;
    for (const auto& [rank, words] : last_words_) {
        const bool due = words.cut_off ? only_cut_off : words.stack.empty();
        if (due && shown < most_later_errors && show_last_words(rank)) ++shown;
    }
    if (status() != 0) show_later_failures();
    last_words_.clear();
    crashes_.clear();
}

/// Those with a stack, unless they are the same as the first.
void Verdict::show_later_failures() {
    std::map<std::pair<CallStack, std::string>, std::vector<Rank>> failures;
    for (const auto& [rank, crash] : crashes_) failures[{crash.stack, describe_signal(crash.signal)}].push_back(rank);
    for (const auto& [rank, words] : last_words_) {
        if (!words.stack.empty()) failures[{words.stack, without_speaker(rank, words.why)}].push_back(rank);
    }
    std::map<Rank, StackLeaf> by_first_rank;
    for (const auto& [failure, ranks] : failures) {
        const auto& [stack, why] = failure;
        if (shown_.contains(failure)) continue;
        by_first_rank[ranks[0]] = {
            stack, text("{}: {}\n  at {}", ranks_in_words(ranks), printable(why), printable(in_words(stack)))};
    }
    std::vector<StackLeaf> leaves;
    for (auto& [rank, leaf] : by_first_rank) {
        if (leaves.size() < most_later_errors) leaves.push_back(std::move(leaf));
    }
    if (!leaves.empty()) console_.say("other ranks have failed too:" + tree_of(leaves, "  "));
}

void Verdict::mpi_is_in_use() {
    mpi_in_use_ = true;
    check_for_deserter();
}

void Verdict::check_for_deserter() {
    if (mpi_in_use_ && !deserter_.empty()) {
        end_job(1, text("{} exited without calling MPI_Init, and other ranks would wait for it", deserter_));
    }
}

void Verdict::note_failure(int status, std::string_view why) {
    if (status_) return;
    status_ = status;
    console_.say(why);
}

void Verdict::end_job(int status, std::string_view why) {
    if (std::exchange(has_cause_, true)) return;
    if (!status_) status_ = status;
    if (!why.empty()) console_.say(why);
}

}  // namespace chorus::launcher
