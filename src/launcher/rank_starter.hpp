// Starting one host's ranks: their shared memory, program, environment, directory and CPUs.
#pragma once

#include "base/cpus.hpp"
#include "boot/job_directory.hpp"
#include "launcher/child.hpp"

namespace chorus::launcher {

struct CannotStart {
    Failure failure;
};

class RankStarter : Pinned {
public:
    /// Throws CannotStart for a program that this host cannot run.
    explicit RankStarter(Plan plan);

    /// This host's ranks. A rank's index here is its place.
    [[nodiscard]] const std::vector<Rank>& ranks() const { return ranks_; }
    [[nodiscard]] const Plan& plan() const { return plan_; }
    [[nodiscard]] RankReport& report(int place) const { return memory_.page->report(place); }
    [[nodiscard]] int memory_file() const { return *memory_.file; }
    JobDirectory& directory() { return directory_; }

    [[nodiscard]] const std::string& file_for(int place) const;
    [[nodiscard]] std::vector<int> cpus_for(int place) const;

    /// May throw CannotStart too.
    pid_t start(int place, std::array<int, 3> streams);

private:
    struct Prepared {
        std::string file;
        Environment environment;
        Descriptor directory;
        int threads = 1;
        bool size_checked = false;
    };

    [[nodiscard]] Prepared prepare(const Program& program) const;

    Plan plan_;
    std::vector<Rank> ranks_;
    Cpus cpus_;
    JobMemory memory_;
    JobDirectory directory_;
    Environment common_;                             ///< What the programs' environments start from.
    std::vector<std::optional<Prepared>> programs_;  ///< Those that run here.
};

}  // namespace chorus::launcher
