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

namespace sentinel {

constexpr const void* bottom = &mpipriv1_.bottom;
constexpr const void* in_place = &mpipriv1_.in_place;
constexpr const void* buffer_automatic = &mpifcmba_;
constexpr const void* status_ignore = &mpipriv1_.status_ignore;
constexpr const void* statuses_ignore = &mpipriv2_.statuses_ignore;
constexpr const void* errcodes_ignore = &mpipriv2_.errcodes_ignore;
constexpr const void* unweighted = &mpifcmb5_;
constexpr const void* weights_empty = &mpifcmb9_;
constexpr const void* argv_null = &mpiprivc_.argv_null;
constexpr const void* argvs_null = &mpiprivc_.argvs_null;

}  // namespace sentinel
}  // namespace chorus::fortran
