// Processes are restored with the numbers that they had, which may be taken by now. So they get a namespace of their
// own, and mpiexec, which stays outside, knows them by other numbers.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <vector>

#include "launcher/checkpoint/criu.hpp"

namespace chorus::launcher {

class PidNamespace {
public:
    /// Makes one, and runs `restore` in its first process, which lives for as long as any other does. No process that
    /// it starts gets one of the `reserved` numbers. Fails with CRIU's complaint if `restore` says that it has failed.
    PidNamespace(const Criu& criu, std::vector<pid_t> reserved, const std::function<bool()>& restore);

    /// For a process that has ended this may be a number that none has. Zero stays zero.
    pid_t outer(pid_t inner_pid);

    /// Of a process or a thread. Zero if it is not in the namespace.
    [[nodiscard]] pid_t inner(pid_t outer_pid) const;

    /// From now on, this process's children are inside.
    [[nodiscard]] bool enter() const;

private:
    pid_t first_ = 0;
    std::size_t depth_ = 0;  ///< How many numbers a process of mpiexec's own namespace has.
    std::map<pid_t, pid_t> outer_;
};

}  // namespace chorus::launcher
