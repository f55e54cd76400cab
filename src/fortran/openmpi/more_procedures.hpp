// What programs take from Open MPI's modules, under gfortran's names for it. Part of procedures.cpp.
#pragma once

#include "fortran/vendor_modules.hpp"

// NOLINTBEGIN(misc-definitions-in-headers)
#pragma GCC visibility push(default)
extern "C" {

// Open MPI 4 has the operators in mpi_f08_types, and 5 in mpi_types.
#define CHORUS_COMPARISON(name, function)                    \
    CHORUS_ALIAS(__mpi_f08_types_MOD_ompi_##name, function); \
    CHORUS_ALIAS(__mpi_types_MOD_ompi_##name, function);
#define CHORUS_COMPARISONS(kind) \
    CHORUS_COMPARISON(kind##_op_eq, same_handles) CHORUS_COMPARISON(kind##_op_ne, different_handles)
CHORUS_EACH_HANDLE(CHORUS_COMPARISONS)

#define CHORUS_F08_NAMES(name, original)       \
    CHORUS_ALIAS(mpi_##name##_f08_, original); \
    CHORUS_ALIAS(pmpi_##name##_f08_, original)
CHORUS_F08_NAMES(f_sync_reg, pmpi_f_sync_reg_);
CHORUS_F08_NAMES(status_f2f08, pmpi_status_f2f08_);
CHORUS_F08_NAMES(status_f082f, pmpi_status_f2f08_);
}
#pragma GCC visibility pop
// NOLINTEND(misc-definitions-in-headers)
