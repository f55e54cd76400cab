// What the calls on windows tell `mpiexec --check`. Call these only if process.checking.
#pragma once

#include "rma/transfer.hpp"

namespace chorus::tools {

/// Those of a call's MPI_MODE_NO constants that can be held against the program.
struct Assertions {
    bool nocheck = false;
    bool noprecede = false;
    bool noput = false;
    bool nosucceed = false;
};

/// Takes the place of rma::perform. `operands` are the program's own buffers that the access reads.
Ref<Request> checked_access(Window& window, const rma::Access& access, std::span<const Buffer> operands);

// These come after the call has succeeded. The first two are collective.

void note_window(Window& window);
void note_window_hints(Window& window);
void note_post(Window& window, std::vector<Rank> origins, Assertions assertions);
void note_start(Window& window, Assertions assertions);
void note_lock(Window& window);
void note_end_of_exposure(Window& window);

// These come before the call does its work, because other ranks may change the buffers once it has.

void check_fence(Window& window, Assertions assertions);
void check_end_of_access(Window& window);
void check_end_of_window(Window& window);

/// For a flush or an unlock. `target` is `any_source` if it is of all.
void check_completion(Window& window, Rank target, rma::Completion completion);

/// When MPI ends.
void report_open_epochs();

}  // namespace chorus::tools
