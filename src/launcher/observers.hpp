// mpiexec's side of --check, --profile and --trace.
#pragma once

#include <optional>

#include "launcher/findings.hpp"
#include "launcher/profile_report.hpp"
#include "launcher/trace_file.hpp"

namespace chorus::launcher {

class Observers : Pinned {
public:
    /// Tells the ranks, through the environment, what to watch. Fails if a file cannot be written.
    Observers(const Options& options, const Layout& layout, Console& console, Verdict& verdict);

    void hear(const Letter& letter);
    void deadlock_reported();

    /// The profile and the trace, when every rank has ended.
    void write_files();

    /// Does that if need be, and gives the verdict of --check.
    void finish();

private:
    /// If `work` fails, `observer` is given up and the job gets a failing status.
    template <class Observer>
    void with(std::optional<Observer>& observer, auto work);

    Console& console_;
    Verdict& verdict_;
    JobFacts job_;
    std::optional<Findings> findings_;
    std::optional<ProfileReport> profile_;
    std::optional<TraceFile> trace_;
    bool failed_ = false;
};

}  // namespace chorus::launcher
