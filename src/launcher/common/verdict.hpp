// What the ranks' exits mean for the job: its status, whether it must end, and what to tell the user.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "launcher/common/console.hpp"
#include "runtime/crash.hpp"
#include "runtime/last_words.hpp"

namespace chorus::launcher {

class Verdict {
public:
    explicit Verdict(Console& console) : console_(console) {}

    [[nodiscard]] int status() const { return status_.value_or(0); }
    [[nodiscard]] bool must_end() const { return has_cause_ || cut_off_; }

    void rank_aborts(Rank rank, LastWords words) { last_words_[rank] = std::move(words); }
    void rank_crashes(Rank rank, std::string_view record);
    void rank_exited(const Exit& exit, std::string_view host);
    void mpi_is_in_use();

    /// In a fault-tolerant job, which fails for that only if no rank is left to finish.
    void ranks_died(const std::vector<Rank>& ranks, int status, std::string_view why);

    /// A script that goes on has chosen to overlook a crash after MPI_Finalize.
    void next_program() { crashes_.clear(); }

    /// The job has failed, but need not end yet.
    void note_failure(int status, std::string_view why);

    /// Only the first cause is told, since the rest mostly follow from it. An empty one is not told at all.
    void end_job(int status, std::string_view why);

    /// For when all hosts are done: tells what has been held back.
    void conclude();

    bool deaths_fail_job = false;  ///< It goes on, but its status is that of the first, as under Hydra.
    bool is_spawned = false;       ///< Its parents may survive it, but would share its failure.

private:
    void blame_abort(const Exit& exit, std::string_view who);
    bool show_last_words(Rank rank);
    std::string take_crash(const Exit& exit);
    void show_later_failures();
    void check_for_deserter();

    Console& console_;
    std::optional<int> status_;
    std::optional<int> first_death_;  ///< Its status.
    bool any_finished_ = false;
    bool has_cause_ = false;
    bool mpi_in_use_ = false;
    std::string deserter_;  ///< A rank that exited without initializing MPI.

    /// A rank aborts when it loses a peer, and that news can overtake the news of the peer's death. So it is blamed
    /// only if the job ends with no better cause.
    std::optional<std::pair<Exit, std::string>> cut_off_;
    std::map<Rank, LastWords> last_words_;
    std::map<Rank, Crash> crashes_;
    std::set<std::pair<CallStack, std::string>> shown_;
};

}  // namespace chorus::launcher
