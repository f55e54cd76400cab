#include "launcher/verdict.hpp"

#include "base/text.hpp"
#include "launcher/keeper.hpp"

namespace chorus::launcher {

void Verdict::rank_exited(const Exit& exit, std::string_view host) {
    using enum RankReport::Phase;
    const std::string who = text("rank {} on {}", exit.rank, host);
    if (exit.signal != 0) {
        // A rank aborts when it loses a peer, and that news can overtake the news of the peer's death.
        if (std::exchange(blames_abort_, false)) {
            must_end_ = false;
            status_.reset();
        }
        end_job(exit.status, text("{} was killed by {}", who, describe_signal(exit.signal)));
    } else if (exit.phase == aborted) {
        blames_abort_ |= !must_end_ && !status_;
        end_job(exit.status, text("{} aborted the job with status {}", who, exit.status));
    } else if (exit.phase == using_mpi) {
        end_job(exit.status != 0 ? exit.status : 1, text("{} exited{} without calling MPI_Finalize", who,
                                                         exit.status != 0 ? text(" with status {}", exit.status) : ""));
    } else if (exit.status != 0) {
        const std::string why = text("{} exited with status {}", who, exit.status);
        if (exit.phase == not_started) {
            end_job(exit.status, why);
        } else if (!status_) {  // No rank waits for it any more, and the others may be writing their results.
            status_ = exit.status;
            console_.say(why);
        }
    } else if (exit.phase == not_started && deserter_.empty()) {
        deserter_ = who;
        check_for_deserter();
    }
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

void Verdict::end_job(int status, std::string_view why) {
    if (std::exchange(must_end_, true)) return;
    if (!status_) status_ = status;
    if (!why.empty()) console_.say(why);
}

}  // namespace chorus::launcher
