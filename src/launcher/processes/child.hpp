// Finding programs and starting them.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "launcher/processes/environment.hpp"
#include "os/descriptor.hpp"

namespace chorus::launcher {

/// A pipe between mpiexec, whose end does not block, and a child.
struct Pipe {
    Descriptor ours;
    Descriptor theirs;

    static Pipe to_child();
    static Pipe from_child();
};

/// Appends what can be read at once, up to 64 KiB. Returns how much that was, or nothing at the end of the input.
std::optional<Count> read_some(int descriptor, std::string& to);

struct Launch {
    std::string file;  ///< Looked up in mpiexec's PATH if it has no slash.
    const Words& command;
    const Environment& environment;
    std::array<int, 3> streams;
    std::function<void()> prepare;  ///< Runs in the child.
    bool as_sibling = false;        ///< See fork_sibling().
};

/// The child is killed if this process dies. If it cannot run the file, it says so and exits as a shell would.
pid_t start_child(const Launch& launch);

/// Why the kernel would refuse to start a program with so many or such long words, if it would.
std::optional<std::string> excess_in(const Words& command, const Environment& environment);

inline constexpr int status_not_executable = 126;
inline constexpr int status_not_found = 127;

/// The file that a program's command names, which need not be executable if no other is.
std::optional<std::string> find_program(const Program& program, const Environment& environment);

}  // namespace chorus::launcher
