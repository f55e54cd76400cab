// Notices a rank that runs on another MPI, which makes every rank a job of one. Libraries that we cannot replace are
// noticed by the audit module; this is for an MPI that is linked in statically, and for programs without that module.
#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>

#include "base/clock.hpp"

namespace chorus::launcher {

class ForeignMpiWatch {
public:
    /// For a rank that has not called our MPI_Init: the file with the other MPI in it, at most once. `program` is what
    /// the rank was started as, and `pid` is 0 once it has ended.
    std::optional<std::string> look(const std::string& program, pid_t pid);

private:
    std::set<std::string> examined_;
    bool found_ = false;
    Nanoseconds started_ = now();
    Nanoseconds next_search_ = 0;
};

}  // namespace chorus::launcher
