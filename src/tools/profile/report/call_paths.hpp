// A profile's time by call path: a tree of the program's functions, whose leaves are MPI calls.
#pragma once

#include "tools/profile/report/job_profile.hpp"

namespace chorus::launcher {

/// A function, as it is reached by one path.
struct CallPath {
    static constexpr int root = -1;

    int caller;  ///< An earlier one, or `root`.
    std::string function;
    std::string called_at;  ///< "file:line" in the caller; empty without debug information.
    bool is_mpi = false;
    SiteTotals all = {};                            ///< Of the MPI calls below it.
    JobProfile::ByGroup<SiteTotals> by_group = {};  ///< Only for the costliest, which bounds the page.
};

/// The costliest first. Of very many, the cheapest are left out, and count only in their callers.
std::vector<CallPath> call_paths_of(const JobProfile& profile);

/// The longest path of the program's functions that has most of the waiting, from the outermost on.
std::vector<const CallPath*> path_that_waits(const std::vector<CallPath>& paths);

}  // namespace chorus::launcher
