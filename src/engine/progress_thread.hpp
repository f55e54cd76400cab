// The progress thread, which turns the engine while the program is outside MPI.
//
// A sleeper on the doorbell costs every sender a system call. So while the program turns the engine itself, the thread
// takes short naps that nobody can interrupt, and it goes to the doorbell only after a whole nap without a turn.
#pragma once

#include "base/basics.hpp"

namespace chorus {

/// While one of these lives, frames are sent and delivered whatever the program does. Tasks, which may call the
/// program's functions, are resumed by the thread only under CHORUS_PROGRESS_THREAD.
class BackgroundProgress : Pinned {
public:
    BackgroundProgress();
    ~BackgroundProgress();
};

/// For the end of a call: if frames wait for room, a connection or a provider, the thread sends them should the program
/// stay away. Says whether any do.
bool send_waiting_frames_in_background() noexcept;

/// For when MPI gets a user. Starts the thread if CHORUS_PROGRESS_THREAD asks for it.
void set_up_progress_thread();

/// For when MPI's last user leaves.
void end_progress_thread();

/// For the child of a fork, which has no other threads.
void forget_progress_thread();

bool has_progress_thread();

}  // namespace chorus
