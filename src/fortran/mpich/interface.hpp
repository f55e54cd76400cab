// What Fortran programs expect of MPICH's binary interface.
#pragma once

#include "fortran/common_block.hpp"

namespace chorus::fortran {

/// How much greater a predefined attribute key is in Fortran than in C.
constexpr int predefined_key_offset = 1;

struct FirstBlock {
    MPI_Fint bottom;
    MPI_Fint in_place;
    Status status_ignore;
};

struct SecondBlock {
    Status statuses_ignore;
    MPI_Fint errcodes_ignore;
};

struct CharacterBlock {
    char argvs_null;
    char argv_null;
};

// NOLINTBEGIN(misc-definitions-in-headers)
extern "C" {
CHORUS_COMMON_BLOCK FirstBlock mpipriv1_;
CHORUS_COMMON_BLOCK SecondBlock mpipriv2_;
CHORUS_COMMON_BLOCK CharacterBlock mpiprivc_;
CHORUS_COMMON_BLOCK MPI_Fint mpifcmb5_;
CHORUS_COMMON_BLOCK MPI_Fint mpifcmb9_;
CHORUS_COMMON_BLOCK MPI_Fint mpifcmba_;
}
// NOLINTEND(misc-definitions-in-headers)

// mpi_f08_link_constants.f90 defines these.
#pragma GCC visibility push(default)
extern "C" {
extern MPI_Fint MPIR_F08_MPI_BOTTOM;
extern MPI_Fint MPIR_F08_MPI_IN_PLACE;
extern Status MPIR_F08_MPI_STATUS_IGNORE_OBJ;
extern Status MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
extern MPI_Fint __mpi_f08_link_constants_MOD_mpi_buffer_automatic;
extern MPI_Fint __mpi_f08_link_constants_MOD_mpi_errcodes_ignore;
extern MPI_Fint __mpi_f08_link_constants_MOD_mpi_unweighted;
extern MPI_Fint __mpi_f08_link_constants_MOD_mpi_weights_empty;
extern char __mpi_f08_link_constants_MOD_mpi_argv_null;
extern char __mpi_f08_link_constants_MOD_mpi_argvs_null;
}
#pragma GCC visibility pop

/// mpi_f08 has variables of its own, and shares its procedures with the other bindings.
struct Sentinel {
    const void* older;
    const void* f08;

    bool operator==(const void* address) const { return address == older || address == f08; }
};

namespace sentinel {

constexpr Sentinel bottom{&mpipriv1_.bottom, &MPIR_F08_MPI_BOTTOM};
constexpr Sentinel in_place{&mpipriv1_.in_place, &MPIR_F08_MPI_IN_PLACE};
constexpr Sentinel buffer_automatic{&mpifcmba_, &__mpi_f08_link_constants_MOD_mpi_buffer_automatic};
constexpr const void* f08_buffer_automatic = buffer_automatic.f08;
constexpr Sentinel status_ignore{&mpipriv1_.status_ignore, &MPIR_F08_MPI_STATUS_IGNORE_OBJ};
constexpr Sentinel statuses_ignore{&mpipriv2_.statuses_ignore, &MPIR_F08_MPI_STATUSES_IGNORE_OBJ};
constexpr Sentinel errcodes_ignore{&mpipriv2_.errcodes_ignore, &__mpi_f08_link_constants_MOD_mpi_errcodes_ignore};
constexpr Sentinel unweighted{&mpifcmb5_, &__mpi_f08_link_constants_MOD_mpi_unweighted};
constexpr Sentinel weights_empty{&mpifcmb9_, &__mpi_f08_link_constants_MOD_mpi_weights_empty};
constexpr Sentinel argv_null{&mpiprivc_.argv_null, &__mpi_f08_link_constants_MOD_mpi_argv_null};
constexpr Sentinel argvs_null{&mpiprivc_.argvs_null, &__mpi_f08_link_constants_MOD_mpi_argvs_null};

}  // namespace sentinel
}  // namespace chorus::fortran
