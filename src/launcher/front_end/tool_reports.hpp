// mpiexec's side of --check, --profile and --trace.
#pragma once

#include <optional>

#include "launcher/options/options.hpp"
#include "tools/check/report/findings.hpp"
#include "tools/profile/report/profile_report.hpp"
#include "tools/profile/report/trace_file.hpp"

namespace chorus::launcher {

class ToolReports : Pinned {
public:
    /// Tells the ranks, through the environment, what to watch. Fails if a file cannot be written.
    ToolReports(const Options& options, const JobMap& map, Console& console, Verdict& verdict);

    void hear(const Report& report);
    void deadlock_reported(bool proven);
    void next_program();
    [[nodiscard]] bool wants_records() const { return profile_ || trace_; }

    /// The profile and the trace, when every rank has ended.
    void write_files();

    /// Does that if need be, and gives the verdict of --check.
    void finish();

private:
    /// If `work` fails, `tool` is given up and the job gets a failing status.
    template <class Tool>
    void with(std::optional<Tool>& tool, auto work);

    Console& console_;
    Verdict& verdict_;
    JobFacts job_;
    std::optional<Findings> findings_;
    std::optional<ProfileReport> profile_;
    std::optional<TraceFile> trace_;
    bool failed_ = false;
};

}  // namespace chorus::launcher
