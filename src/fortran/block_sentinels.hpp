// Sentinels with a common block each, as the standard interface and Open MPI's have them.
#pragma once

#include "fortran/common_block.hpp"

// NOLINTBEGIN(misc-definitions-in-headers)
extern "C" {
CHORUS_COMMON_BLOCK MPI_Fint mpi_fortran_bottom_;
CHORUS_COMMON_BLOCK MPI_Fint mpi_fortran_in_place_;
CHORUS_COMMON_BLOCK MPI_Fint mpi_fortran_buffer_automatic_;
CHORUS_COMMON_BLOCK MPI_Fint mpi_fortran_status_ignore_[sizeof(MPI_Status) / sizeof(MPI_Fint)];
CHORUS_COMMON_BLOCK MPI_Fint mpi_fortran_statuses_ignore_[sizeof(MPI_Status) / sizeof(MPI_Fint)];
CHORUS_COMMON_BLOCK MPI_Fint mpi_fortran_errcodes_ignore_;
CHORUS_COMMON_BLOCK MPI_Fint mpi_fortran_unweighted_;
CHORUS_COMMON_BLOCK MPI_Fint mpi_fortran_weights_empty_;
CHORUS_COMMON_BLOCK char mpi_fortran_argv_null_;
CHORUS_COMMON_BLOCK char mpi_fortran_argvs_null_;
}
// NOLINTEND(misc-definitions-in-headers)

namespace chorus::fortran::sentinel {

constexpr const void* bottom = &mpi_fortran_bottom_;
constexpr const void* in_place = &mpi_fortran_in_place_;
constexpr const void* buffer_automatic = &mpi_fortran_buffer_automatic_;
constexpr const void* f08_buffer_automatic = buffer_automatic;
constexpr const void* status_ignore = &mpi_fortran_status_ignore_;
constexpr const void* statuses_ignore = &mpi_fortran_statuses_ignore_;
constexpr const void* errcodes_ignore = &mpi_fortran_errcodes_ignore_;
constexpr const void* unweighted = &mpi_fortran_unweighted_;
constexpr const void* weights_empty = &mpi_fortran_weights_empty_;
constexpr const void* argv_null = &mpi_fortran_argv_null_;
constexpr const void* argvs_null = &mpi_fortran_argvs_null_;

}  // namespace chorus::fortran::sentinel
