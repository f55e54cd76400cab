// The mpiexec that runs a spawned job, as a child of the spawning root.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "base/basics.hpp"
#include "os/descriptor.hpp"

namespace chorus {

/// A thread starts it and waits for it, so it never lingers as a zombie, and its failure is noticed at any time.
class SpawnedJob : Pinned {
public:
    /// The job stays on record until it has ended.
    static std::shared_ptr<SpawnedJob> start(std::vector<std::string> arguments,
                                             const std::vector<std::string>& environment);

    /// Turns readable when the job has ended.
    [[nodiscard]] int end_signal() const { return *end_signal_; }

    /// "ended with status 3" or the like.
    [[nodiscard]] std::string fate() const { return ended_ ? fate_ : "is running"; }

    /// From now on its failure ends this job as well, whose ranks might otherwise wait for it for ever.
    void mark_connected(std::uint64_t job_id);

    /// Drops the jobs that have ended, and makes independent those that no communicator leads to.
    static void review_all();

    /// Waits for the jobs that are still connected.
    static void await_connected();

    SpawnedJob(const std::vector<std::string>& arguments, const std::vector<std::string>& environment);
    ~SpawnedJob() { thread_.join(); }

private:
    void run(const std::vector<std::string>& arguments, const std::vector<std::string>& environment);
    void share_failure() const;

    Descriptor end_signal_;
    std::string fate_;  ///< This and `status_` are the thread's until `ended_` is set.
    int status_ = 0;
    std::atomic<bool> ended_ = false;
    std::atomic<std::uint64_t> connected_job_ = 0;
    std::thread thread_;
};

}  // namespace chorus
