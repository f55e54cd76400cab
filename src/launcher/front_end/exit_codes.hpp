// The list of -print-all-exitcodes.
#pragma once

#include <map>

#include "launcher/common/job_map.hpp"

namespace chorus::launcher {

class ExitCodes {
public:
    void hear(const Exit& exit) { statuses_[exit.rank] = exit.status; }

    /// Each host, and the statuses of its ranks in order. A rank that mpiexec has ended has a dash.
    [[nodiscard]] std::string list(const JobMap& map) const;

private:
    std::map<Rank, int> statuses_;
};

}  // namespace chorus::launcher
