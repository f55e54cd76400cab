// Joining the job in steps, for a caller that must not wait for other ranks yet.
#pragma once

#include <memory>
#include <optional>

#include "runtime/foreign/process_manager.hpp"
#include "runtime/job.hpp"

namespace chorus {

class Joining : Pinned {
public:
    /// Finds the launcher, and waits for no other rank.
    Joining();

    /// Null unless joining needs the other ranks, as it does under a launcher that is not ours.
    [[nodiscard]] const ProcessManager* foreign() const { return manager_.get(); }

    /// Returns once all ranks have come this far. It does not need the library lock.
    void await_ranks();

    /// After that, as join_job().
    Job& finish();

private:
    std::optional<Job> own_;
    std::unique_ptr<ProcessManager> manager_;
};

/// A job of one, which no launcher knows of.
Job start_alone();

}  // namespace chorus
