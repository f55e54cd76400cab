// The questions about GPUs, as MPICH has them in Fortran. MPIX_Query_cuda_support and its like are subroutines, whose
// answer is in the argument that is elsewhere the error code.
#include "fortran/arguments.hpp"

using namespace chorus::fortran;

/// Defines a procedure and its profiling twin, under the names that each of the three bindings calls them by.
#define CHORUS_QUERY(name, c_name, parameters, ...)                                  \
    void mpix_##name##_ parameters { report(ierror, MPIX_##c_name(__VA_ARGS__)); }   \
    void pmpix_##name##_ parameters { report(ierror, PMPIX_##c_name(__VA_ARGS__)); } \
    CHORUS_ALIAS(mpix_##name##_f08_, mpix_##name##_);                                \
    CHORUS_ALIAS(pmpix_##name##_f08_, pmpix_##name##_);                              \
    CHORUS_ALIAS(pmpixr_##name##_f08_, pmpix_##name##_)

#pragma GCC visibility push(default)
extern "C" {

CHORUS_QUERY(gpu_query_support, GPU_query_support, (const MPI_Fint* gpu_type, MPI_Fint* is_supported, MPI_Fint* ierror),
             *gpu_type, is_supported);
CHORUS_QUERY(query_cuda_support, Query_cuda_support, (MPI_Fint * ierror), );
CHORUS_QUERY(query_hip_support, Query_hip_support, (MPI_Fint * ierror), );
CHORUS_QUERY(query_ze_support, Query_ze_support, (MPI_Fint * ierror), );
}
#pragma GCC visibility pop
