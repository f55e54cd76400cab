// A rank's part in a checkpoint. Only a rank with a network has one: all else that a job holds is in its processes,
// which CRIU saves as they are. The thread sleeps until mpiexec asks for a step, so it needs no signal and no help from
// the program, and works whether that computes or waits in MPI.
#pragma once

#include <atomic>
#include <thread>

#include "engine/worker.hpp"

namespace chorus {

class CheckpointThread : Pinned {
public:
    /// For when MPI gets a user. Does nothing if the rank needs no thread, or has it.
    void start(Worker& worker);

    /// For when its last user leaves.
    void end();

private:
    void run(Worker& worker, int answered);

    std::thread thread_;
    std::atomic<bool> ending_ = false;
    bool joining_ = false;
};

}  // namespace chorus
