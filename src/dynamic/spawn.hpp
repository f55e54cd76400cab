// Starting a job from within another: the root opens a port and runs mpiexec, whose ranks connect in MPI_Init.
#pragma once

#include "construct/intercommunicators.hpp"

namespace chorus {

/// One of a new job's programs, as the root has given it.
struct Command {
    std::string program;
    std::vector<std::string> arguments;
    int most_ranks;
    Hints hints;
};

/// How many ranks the command gets: `most_ranks`, or the largest number up to that which the key "soft" allows, or -1.
int ranks_for(const Command& command);

/// Starts the job, and waits until its ranks have called MPI_Init.
Bridge spawn(std::span<const Command> commands);

/// Part of MPI_Init: if this job has been spawned, connects its world to the spawners.
void meet_parents(Comm& world);

/// Null if there is none, or the program has freed it.
Comm* parent_comm();

}  // namespace chorus
