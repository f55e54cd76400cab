#include "runtime/reports.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "process/process.hpp"
#include "runtime/job.hpp"

namespace chorus {
namespace {

constexpr Count longest_report = 1023 * MiB;

/// A rank's reports form a chain, from the latest back.
struct Heading {
    Count previous;
    Count size;
    Count topic;

    [[nodiscard]] Count footprint() const { return round_up(Count{sizeof(Heading)} + size, JobDirectory::page_bytes); }
};

/// Writing past it would kill the process.
bool within_file_size_limit(Count end) {
    rlimit limit{};
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && static_cast<rlim_t>(end) <= limit.rlim_cur;
}

}  // namespace

bool report_to_launcher(Topic topic, std::string_view bytes) {
    return process.job != nullptr && process.job->launcher && process.job->launcher->report(topic, bytes);
}

bool ReportWriter::write(Topic topic, std::string_view bytes) {
    if (state_.pid != getpid() || std::ssize(bytes) > longest_report) return false;
    const std::lock_guard lock(one_at_a_time_);
    Heading heading{state_.last_report, std::ssize(bytes), static_cast<Count>(topic)};
    const Count place = directory_.reserve_pages(heading.footprint());
    const std::array<iovec, 2> parts{{{&heading, sizeof heading}, {const_cast<char*>(bytes.data()), bytes.size()}}};
    if (!within_file_size_limit(place + heading.footprint()) ||
        pwritev(directory_.file(), parts.data(), parts.size(), place) != Count{sizeof heading} + heading.size) {
        return false;
    }
    state_.last_report = place;
    if (state_.launcher_sees_pid) kill(page_.launcher, news_signal);
    return true;
}

std::vector<Report> collect_reports(const JobDirectory& directory, Rank rank, const RankState& state,
                                    Count& last_read) {
    const int file = directory.file();
    const Count latest = state.last_report;
    std::vector<Report> reports;
    // A rank may have scribbled over its state, so only a sound chain is followed.
    for (Count place = latest; place > last_read && place % JobDirectory::page_bytes == 0;) {
        Heading heading{};
        if (pread(file, &heading, sizeof heading, place) != sizeof heading) break;
        if (heading.previous >= place || heading.size < 0 || heading.size > longest_report) break;
        Report report{rank, static_cast<Topic>(heading.topic), std::string(heading.size, '\0')};
        if (pread(file, report.bytes.data(), heading.size, place + Count{sizeof heading}) != heading.size) break;
        reports.push_back(std::move(report));
        fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, place, heading.footprint());
        place = heading.previous;
    }
    last_read = latest;
    std::ranges::reverse(reports);
    return reports;
}

}  // namespace chorus
