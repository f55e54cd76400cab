// Starting and stopping: MPI_Init's world, sessions, and the library that runs while either is open.
#pragma once

#include <array>
#include <string_view>

#include "comm/comm.hpp"

namespace chorus {

/// For a call that finds no user. It fails unless a session is waiting for a deferred start (start.hpp), and then waits
/// for that too, if the call needs the worker.
[[gnu::cold]] void admit_call();

void initialize_world(ThreadLevel level);
void finalize_world();

Ref<Session> open_session(const Hints& requested);
void close_session(Session& session);

inline constexpr std::array<std::string_view, 2> process_set_names{"mpi://WORLD", "mpi://SELF"};

/// Fails if there is no such set.
Ref<Group> process_set(Session& session, std::string_view name);

/// What MPI_INFO_ENV holds.
Hints describe_environment();

}  // namespace chorus
