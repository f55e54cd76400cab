// Starting one host's ranks: their shared memory, program, environment, directory and CPUs.
#pragma once

#include "launcher/processes/child.hpp"
#include "os/cpus.hpp"
#include "runtime/job_directory.hpp"

namespace chorus::launcher {

struct CannotStart {
    Failure failure;
};

class RankStarter : Pinned {
public:
    /// Throws CannotStart for a program that this host cannot run.
    explicit RankStarter(JobSpec spec);

    /// This host's ranks. A rank's index here is its local rank.
    [[nodiscard]] const std::vector<Rank>& ranks() const { return ranks_; }
    [[nodiscard]] const JobSpec& spec() const { return spec_; }
    [[nodiscard]] const Cpus& cpus() const { return cpus_; }
    [[nodiscard]] RankState& state(int local_rank) const { return memory_.page->state(local_rank); }
    [[nodiscard]] JobPage& page() const { return *memory_.page; }
    [[nodiscard]] int memory_file() const { return *memory_.file; }
    [[nodiscard]] const JobDirectory& directory() const { return directory_; }

    [[nodiscard]] const std::string& file_for(int local_rank) const;
    [[nodiscard]] std::vector<int> cpus_for(int local_rank) const;

    /// May throw CannotStart too.
    pid_t start(int local_rank, std::array<int, 3> streams);

    /// Clears the job's memory and directory, and gives each rank to its successor.
    void begin_again();

private:
    struct Prepared {
        std::string file;
        Environment environment;
        Descriptor directory;
        int threads = 1;
        bool size_checked = false;
    };

    [[nodiscard]] Prepared prepare(const Program& program) const;
    [[nodiscard]] Cpus binding_of(int local_rank) const;

    JobSpec spec_;
    std::vector<Rank> ranks_;
    Cpus cpus_;
    JobMemory memory_;
    JobDirectory directory_;
    Environment common_;                             ///< What the programs' environments start from.
    std::vector<std::optional<Prepared>> programs_;  ///< Those that run here.
};

}  // namespace chorus::launcher
