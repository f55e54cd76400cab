// Writes `mpiexec --trace` in the Trace Event format, each rank's part as it comes.
#pragma once

#include "launcher/common/console.hpp"
#include "tools/profile/report/job_facts.hpp"
#include "tools/profile/report/output_file.hpp"

namespace chorus::launcher {

class TraceFile {
public:
    TraceFile(const std::string& path, JobFacts& job);

    void add(Rank rank, const RankTrace& trace);
    void finish(Console& console);

    OutputFile file;

private:
    void write_event(std::string_view event);

    JobFacts& job_;
    Nanoseconds began_;  ///< The time of day that the trace counts from.
    std::string unwritten_;
    bool begun_ = false;
    Count calls_ = 0;
    Count dropped_ = 0;
    Nanoseconds longest_dropped_ = 0;
};

}  // namespace chorus::launcher
