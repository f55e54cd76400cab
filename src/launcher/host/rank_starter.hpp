// Starting one host's ranks: their shared memory, program, environment, directory and CPUs.
#pragma once

#include "launcher/placement/binding.hpp"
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
    [[nodiscard]] const HostBinding& binding() const { return binding_; }
    [[nodiscard]] RankState& state(int local_rank) const { return memory_.page->state(local_rank); }
    [[nodiscard]] JobPage& page() const { return *memory_.page; }
    [[nodiscard]] int memory_file() const { return *memory_.file; }
    [[nodiscard]] const JobDirectory& directory() const { return directory_; }

    [[nodiscard]] const std::string& file_for(int local_rank) const;
    [[nodiscard]] std::vector<int> cpus_for(int local_rank) const;

    /// May throw CannotStart too.
    pid_t start(int local_rank, std::array<int, 3> streams);

    /// Instead of starting any: takes the files of restored ranks, whose pids need translating.
    void adopt(Descriptor memory, Descriptor directory, std::function<pid_t(pid_t)> translate);

    /// Puts a restored rank's process, and all that descends from it, on the rank's CPUs.
    void bind(int local_rank, pid_t pid) const;

    /// The number that this process uses for one that a rank has written down.
    [[nodiscard]] pid_t pid_here(pid_t pid) const { return translate_ ? translate_(pid) : pid; }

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
    [[nodiscard]] const Cpus& binding_of(int local_rank) const;
    [[nodiscard]] std::vector<int> assign_cpus(int local_rank) const;

    JobSpec spec_;
    std::vector<Rank> ranks_;
    Cpus cpus_;
    HostBinding binding_;
    JobMemory memory_;
    JobDirectory directory_;
    Environment common_;                             ///< What the programs' environments start from.
    std::vector<std::optional<Prepared>> programs_;  ///< Those that run here.
    std::function<pid_t(pid_t)> translate_;
};

}  // namespace chorus::launcher
