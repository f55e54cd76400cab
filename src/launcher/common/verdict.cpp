#include "launcher/common/verdict.hpp"

#include <unistd.h>

#include "base/text.hpp"
#include "launcher/common/signals.hpp"

namespace chorus::launcher {
namespace {

/// Of the other errors that ranks ran into before they were ended.
constexpr int most_later_errors = 3;

}  // namespace

void Verdict::rank_exited(const Exit& exit, std::string_view host) {
    using enum RankState::Phase;
    const std::string who = text("rank {} on {}", exit.rank, host);
    if (exit.signal != 0) {
        end_job(exit.status, text("{} was killed by {}", who, describe_signal(exit.signal)));
    } else if (exit.phase == aborted) {
        blame_abort(exit, who);
    } else if (exit.phase == cut_off) {
        if (!cut_off_) cut_off_.emplace(exit, who);
    } else if (exit.phase == using_mpi) {
        end_job(exit.status != 0 ? exit.status : 1, text("{} exited{} without calling MPI_Finalize", who,
                                                         exit.status != 0 ? text(" with status {}", exit.status) : ""));
    } else if (exit.status != 0) {
        const std::string why = text("{} exited with status {}", who, exit.status);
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
    const std::string speaker = text("rank {}: ", rank);
    if (!shown_.emplace(words.stack, words.why.substr(words.why.starts_with(speaker) ? speaker.size() : 0)).second)
        return false;
    console_.show({rank, STDERR_FILENO, text("chorus: {}\n", words.spelled())});
    return true;
}

void Verdict::conclude() {
    // With no better cause, the fault may be in a network, of which the other end can know more.
    const bool only_cut_off = cut_off_ && !has_cause_;
    if (only_cut_off) blame_abort(cut_off_->first, cut_off_->second);
    int shown = 0;
    for (const auto& [rank, words] : last_words_) {
        if ((only_cut_off || !words.cut_off) && shown < most_later_errors && show_last_words(rank)) ++shown;
    }
    last_words_.clear();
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
