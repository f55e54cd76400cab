// What programs take from MPICH's modules, under gfortran's names for it. Part of procedures.cpp.
#pragma once

#include "fortran/vendor_modules.hpp"

// NOLINTBEGIN(misc-definitions-in-headers)
#pragma GCC visibility push(default)
extern "C" {

// mpi_f08 also compares a handle with an INTEGER, which is passed in the same way.
#define CHORUS_COMPARISON(kind, operation, function)                              \
    CHORUS_ALIAS(__mpi_constants_MOD_##kind##operation, function);                \
    CHORUS_ALIAS(__mpi_f08_types_MOD_mpi_##kind##_##operation, function);         \
    CHORUS_ALIAS(__mpi_f08_types_MOD_mpi_##kind##_f08_##operation##_f, function); \
    CHORUS_ALIAS(__mpi_f08_types_MOD_mpi_##kind##_f_##operation##_f08, function);
#define CHORUS_COMPARISONS(kind) \
    CHORUS_COMPARISON(kind, eq, same_handles) CHORUS_COMPARISON(kind, neq, different_handles)
CHORUS_EACH_HANDLE(CHORUS_COMPARISONS)

#define CHORUS_SIZEOF(suffix, type)                                                 \
    CHORUS_ALIAS(__mpi_sizeofs_MOD_mpi_sizeof_##suffix, pmpi_sizeof_##type##_any_); \
    CHORUS_ALIAS(__mpi_sizeofs_MOD_mpi_sizeof_##suffix##v, pmpi_sizeof_##type##_any_)
CHORUS_SIZEOF(i1, int8);
CHORUS_SIZEOF(i2, int16);
CHORUS_SIZEOF(i8, int64);
// Up to MPICH 4.0:
CHORUS_SIZEOF(ch, character);
CHORUS_SIZEOF(l, logical);
CHORUS_SIZEOF(i, int32);
CHORUS_SIZEOF(r, real32);
CHORUS_SIZEOF(d, real64);
CHORUS_SIZEOF(cx, complex32);
// In MPICH 5:
CHORUS_SIZEOF(ch1, character);
CHORUS_SIZEOF(l4, logical);
CHORUS_SIZEOF(i4, int32);
CHORUS_SIZEOF(r4, real32);
CHORUS_SIZEOF(r8, real64);
CHORUS_SIZEOF(cx8, complex32);
CHORUS_SIZEOF(cx16, complex64);

#define CHORUS_F08_SIZEOF(prefix, type) \
    CHORUS_ALIAS(__mpi_f08_types_MOD_mpi_sizeof_##prefix##type, pmpi_sizeof_##type##_any_)
CHORUS_F08_SIZEOF(, character);
CHORUS_F08_SIZEOF(, logical);
CHORUS_F08_SIZEOF(x, int8);
CHORUS_F08_SIZEOF(x, int16);
CHORUS_F08_SIZEOF(x, int32);
CHORUS_F08_SIZEOF(x, int64);
CHORUS_F08_SIZEOF(x, real32);
CHORUS_F08_SIZEOF(x, real64);
CHORUS_F08_SIZEOF(x, real128);
CHORUS_F08_SIZEOF(x, complex32);
CHORUS_F08_SIZEOF(x, complex64);
CHORUS_F08_SIZEOF(x, complex128);

#define CHORUS_STATUS_CONVERSION(name)                                       \
    CHORUS_ALIAS(__mpi_f08_types_MOD_mpi_status_##name, pmpi_status_f2f08_); \
    CHORUS_ALIAS(__mpi_f08_types_MOD_pmpi_status_##name, pmpi_status_f2f08_)
CHORUS_STATUS_CONVERSION(f2f08);
CHORUS_STATUS_CONVERSION(f082f);

CHORUS_ALIAS(pmpir_f_sync_reg_f08ts_, pmpi_f_sync_reg_);
}
#pragma GCC visibility pop

/// For C functions that Fortran passes a status to.
[[gnu::constructor]] static void publish_sentinels() {
    MPI_F_STATUS_IGNORE = mpipriv1_.status_ignore.fields;
    MPI_F_STATUSES_IGNORE = mpipriv2_.statuses_ignore.fields;
}
// NOLINTEND(misc-definitions-in-headers)
