// The procedures that Fortran calls: those generated from spec/, and the few that C has no function for.
#include "fortran/attributes.hpp"
#include "fortran/errors.hpp"
#include "fortran/sections/sections.hpp"
#include "fortran/spawn.hpp"

using namespace chorus::fortran;

#pragma GCC visibility push(default)
extern "C" {

/// The compiler must assume that this has read and written its argument.
void pmpi_f_sync_reg_(void* /*buffer*/) {}
CHORUS_ALIAS(mpi_f_sync_reg_, pmpi_f_sync_reg_);
CHORUS_ALIAS(mpi_f_sync_reg_f08ts_, pmpi_f_sync_reg_);
CHORUS_ALIAS(pmpi_f_sync_reg_f08ts_, pmpi_f_sync_reg_);

/// The two kinds of status have one layout.
void pmpi_status_f2f08_(const Status* from, Status* to, MPI_Fint* ierror) {
    *to = *from;
    report(ierror, MPI_SUCCESS);
}
CHORUS_ALIAS(mpi_status_f2f08_, pmpi_status_f2f08_);
CHORUS_ALIAS(mpi_status_f082f_, pmpi_status_f2f08_);
CHORUS_ALIAS(pmpi_status_f082f_, pmpi_status_f2f08_);

void mpi_null_copy_fn_(void*, void*, void*, void*, void*, MPI_Fint* flag, MPI_Fint* ierror) {
    *flag = 0;
    *ierror = MPI_SUCCESS;
}
CHORUS_ALIAS(mpi_comm_null_copy_fn_, mpi_null_copy_fn_);
CHORUS_ALIAS(mpi_type_null_copy_fn_, mpi_null_copy_fn_);
CHORUS_ALIAS(mpi_win_null_copy_fn_, mpi_null_copy_fn_);

void mpi_null_delete_fn_(void*, void*, void*, void*, MPI_Fint* ierror) { *ierror = MPI_SUCCESS; }
CHORUS_ALIAS(mpi_comm_null_delete_fn_, mpi_null_delete_fn_);
CHORUS_ALIAS(mpi_type_null_delete_fn_, mpi_null_delete_fn_);
CHORUS_ALIAS(mpi_win_null_delete_fn_, mpi_null_delete_fn_);

void mpi_dup_fn_(void*, void*, void*, const MPI_Fint* in, MPI_Fint* out, MPI_Fint* flag, MPI_Fint* ierror) {
    *out = *in;
    *flag = 1;
    *ierror = MPI_SUCCESS;
}

void mpi_comm_dup_fn_(void*, void*, void*, const MPI_Aint* in, MPI_Aint* out, MPI_Fint* flag, MPI_Fint* ierror) {
    *out = *in;
    *flag = 1;
    *ierror = MPI_SUCCESS;
}
CHORUS_ALIAS(mpi_type_dup_fn_, mpi_comm_dup_fn_);
CHORUS_ALIAS(mpi_win_dup_fn_, mpi_comm_dup_fn_);

#include <fortran/procedures.inc>
}
#pragma GCC visibility pop

// What a vendor's interface adds. It is here because an alias must be in the file of its original.
#if __has_include(<more_procedures.hpp>)
#include <more_procedures.hpp>
#endif

extern "C" void chorus_tell_properties();

/// So that the MPI_Abi_ queries have their answers in every language, even before MPI starts.
[[gnu::constructor]] static void tell_properties() { chorus_tell_properties(); }
