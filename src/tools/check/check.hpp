// What the library's start, its end and its constructors tell `mpiexec --check`. Call these only if process.checking.
#pragma once

#include "comm/comm.hpp"

namespace chorus::tools {

/// Must come before the worker starts, because a peer may send a note at any time after that.
void start_checking(Worker& worker);

/// The call in progress is collective over `comm`, and makes something from it. `root` may be undefined.
void check_construction(Comm& comm, Rank root, bool blocking);

/// The call in progress gives the program a handle to free. `still_held` says later whether it has not.
void note_new_handle(const Object& object, bool (*still_held)(Number));

/// Checks that every rank has come to MPI_Finalize, and meanwhile takes the messages that no receive will.
void check_finalize(Comm& world);

}  // namespace chorus::tools
