// Starting and stopping: MPI_Init's world, sessions, and the library that runs while either is open.
#pragma once

#include <atomic>
#include <thread>

#include "comm/comm.hpp"

namespace chorus {

/// What queries read is atomic, because they take no lock.
struct Lifecycle {
    std::atomic<int> users = 0;  ///< The world, and each open session.
    std::atomic<bool> initialized = false;
    std::atomic<bool> finalized = false;
    std::atomic<ThreadLevel> thread_level = ThreadLevel::single;
    std::atomic<std::thread::id> main_thread;
    bool started = false;              ///< There has been a user, so the parameters have been read.
    bool any_thread_may_call = false;  ///< The world or a session has had MPI_THREAD_MULTIPLE.

    /// Runs in MPI_Finalize once the program's last callback has returned, and before anything waits for other ranks.
    void (*on_finalize)(Comm& world) = nullptr;
};
inline Lifecycle lifecycle;

void initialize_world(ThreadLevel level);
void finalize_world();

/// Null unless the world is initialized.
inline Comm* predefined_comm(Number number) { return Object::find<Comm>(number); }

/// The first steps of freeing or disconnecting: deletes its attributes, and waits for its buffered sends.
void prepare_to_free(Comm& comm);

Ref<Session> open_session(const Hints& requested);
void close_session(Session& session);

inline constexpr std::array<std::string_view, 2> process_set_names{"mpi://WORLD", "mpi://SELF"};

/// Fails if there is no such set.
Ref<Group> process_set(Session& session, std::string_view name);

/// What MPI_INFO_ENV holds.
Hints describe_environment();

}  // namespace chorus
