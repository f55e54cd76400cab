// The variables and callback that MPICH's mpi.h makes programs refer to.
#include <abi_traits.hpp>

#include "abi/vendor/extensions.hpp"

#pragma GCC visibility push(default)
extern "C" {

// These names are macros in our own header.
int* unweighted asm("MPI_UNWEIGHTED") = MPI_UNWEIGHTED;
int* weights_empty asm("MPI_WEIGHTS_EMPTY") = MPI_WEIGHTS_EMPTY;
MPI_T_pvar_handle all_handles asm("MPI_T_PVAR_ALL_HANDLES") = MPI_T_PVAR_ALL_HANDLES;

// The Fortran library points the first two at its common blocks.
MPI_Fint* MPI_F_STATUS_IGNORE;
MPI_Fint* MPI_F_STATUSES_IGNORE;
int MPIR_F08_MPI_BOTTOM;
int MPIR_F08_MPI_IN_PLACE;
MPI_Status MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_Status MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
MPI_Status* MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_Status* MPI_F08_STATUSES_IGNORE = &MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

int MPIR_Dup_fn(MPI_Comm /*owner*/, int /*keyval*/, void* /*state*/, void* in, void* out, int* flag) {
    return chorus::api::copy_attribute(in, out, flag);
}
}
#pragma GCC visibility pop

const char* chorus::api::Abi::name_if_lacking(HandleBits bits) {
    return bits == 0x54000002 ? "MPI::ERRORS_THROW_EXCEPTIONS" : nullptr;
}
