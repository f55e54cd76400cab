// Reports from a rank to mpiexec's front end. They are left in the job's directory, so they need no descriptor of
// their own, never make the rank wait, and outlive it.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "runtime/job_directory.hpp"
#include "runtime/job_page.hpp"

namespace chorus {

enum class Topic : std::uint8_t {
    answer,      ///< A RankAnswer.
    last_words,  ///< Why the rank aborts.
    check,
    profile,
    trace,
    last_records_sent,  ///< Follows the profile and the trace that RankState::records_wanted has asked for.
    crash,
    leaving,  ///< The rank waits for RankState::dismissals to grow.
};

struct Report {
    Rank rank;
    Topic topic;
    std::string bytes;  ///< Up to 1 GiB; base/encoding.hpp carries structures.
    auto fields() { return std::tie(rank, topic, bytes); }
};

/// From any thread. A rank's reports arrive in order, and before the news of its exit. False under another launcher,
/// in a forked child, and when there is no memory for the report.
bool report_to_launcher(Topic topic, std::string_view bytes);

/// A rank's end of it. The directory, page and state must outlive it.
class ReportWriter : Pinned {
public:
    ReportWriter(const JobDirectory& directory, JobPage& page, RankState& state)
        : directory_(directory), page_(page), state_(state) {}

    bool write(Topic topic, std::string_view bytes);

private:
    const JobDirectory& directory_;
    JobPage& page_;
    RankState& state_;
    std::recursive_mutex one_at_a_time_;  ///< Recursive, because a signal handler may call MPI_Abort.
};

/// For the launcher: takes the reports after the one at `last_read`, which it advances, and frees their memory.
std::vector<Report> collect_reports(const JobDirectory& directory, Rank rank, const RankState& state, Count& last_read);

}  // namespace chorus
