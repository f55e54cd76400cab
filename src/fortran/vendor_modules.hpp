// For giving the procedures of the vendors' modules to programs, under gfortran's names. Part of procedures.cpp.
#pragma once

#include <mpi.h>

// NOLINTBEGIN(misc-definitions-in-headers)
extern "C" {
[[gnu::used]] static MPI_Fint same_handles(const MPI_Fint* left, const MPI_Fint* right) noexcept {
    return *left == *right ? 1 : 0;
}
[[gnu::used]] static MPI_Fint different_handles(const MPI_Fint* left, const MPI_Fint* right) noexcept {
    return *left != *right ? 1 : 0;
}

#pragma GCC visibility push(default)
#define CHORUS_KEY_CALLBACKS(kind)                                                      \
    CHORUS_ALIAS(__mpi_f08_callbacks_MOD_mpi_##kind##_dup_fn, mpi_comm_dup_fn_);        \
    CHORUS_ALIAS(__mpi_f08_callbacks_MOD_mpi_##kind##_null_copy_fn, mpi_null_copy_fn_); \
    CHORUS_ALIAS(__mpi_f08_callbacks_MOD_mpi_##kind##_null_delete_fn, mpi_null_delete_fn_)
CHORUS_KEY_CALLBACKS(comm);
CHORUS_KEY_CALLBACKS(type);
CHORUS_KEY_CALLBACKS(win);

// Only their addresses matter.
void __mpi_f08_callbacks_MOD_mpi_conversion_fn_null() {}
void __mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c() {}
#pragma GCC visibility pop
}
// NOLINTEND(misc-definitions-in-headers)

// clang-format off
#define CHORUS_EACH_HANDLE(apply) \
    apply(comm) apply(datatype) apply(errhandler) apply(file) apply(group) apply(info) apply(message) apply(op) \
    apply(request) apply(session) apply(win)
// clang-format on
