// What the front end keeps of a job in a checkpoint, and how a restart makes a job of that again.
#pragma once

#include "launcher/common/job_map.hpp"
#include "launcher/options/options.hpp"

namespace chorus::launcher {

struct SavedJob {
    JobSpec spec;
    Words hosts;
    std::string directory;
    Words parameters;  ///< As variables.
    std::string launcher;
    std::string ssh;
    std::string ssh_arguments;
    OutputStyle output;
    bool list_exit_codes = false;
    bool deaths_fail_job = false;
    CheckpointOptions checkpoints;
    std::uint32_t questions = 0;  ///< As in Inquiry. The ranks remember the last that they have answered.

    static SavedJob of(const Options& options, const JobMap& map);

    /// The lines of the checkpoint's description.
    [[nodiscard]] std::string details() const;

    auto fields() {
        return std::tie(spec, hosts, directory, parameters, launcher, ssh, ssh_arguments, output.prefix,
                        output.timestamps, output.files[0], output.files[1], output.copy, list_exit_codes,
                        deaths_fail_job, checkpoints.folder, checkpoints.interval, checkpoints.signal, questions);
    }
};

/// For --restart: completes `options` from the checkpoint, applies the parameters, and maps the job. If another mpiexec
/// has made the checkpoint, this process becomes that one instead, with the same `arguments`.
JobMap map_restarted_job(Options& options, const Words& arguments);

}  // namespace chorus::launcher
