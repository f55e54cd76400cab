// Starting the engine, and turning it: delivering frames, sending what had to wait, resuming tasks.
#pragma once

#include "transport/shm/shm_transport.hpp"

namespace chorus {

/// Joins the job and opens the transport, the first time. The engine then runs until the process ends.
void start_engine();

/// For the child of a fork: from now on the engine touches nothing that belongs to the parent, and has no peers.
void leave_engine_to_parent();

/// Before the call in progress returns, has it run the events' callbacks, and see to the frames that wait for room.
void review_before_returning();

ShmTransport& shared_memory();

/// From now on the engine also attends to the poller.
void start_poller();

/// Takes frames from a network, which it checks first.
Recipient network_recipient();

/// Does a little of whatever there is to do, and says whether there was anything. It delivers one frame at most from
/// shared memory, so that a waiting caller can stop at its own message and leave the next in the inbox until its
/// receive is posted. A failure here belongs to no call in particular, so it ends the job.
bool progress() noexcept;

/// How often progress() has been called. Any thread may ask, without the lock.
std::uint64_t engine_turns();

/// The same as progress(), for the progress thread: they are not counted as turns, and the first resumes no task.
bool move_frames() noexcept;
bool move_frames_and_tasks() noexcept;

/// Catches up with what has arrived, but returns even under a flood.
bool catch_up();

/// Sends what had to wait and delivers what has arrived. It resumes no task, so a task may call it.
void listen() noexcept;

}  // namespace chorus
