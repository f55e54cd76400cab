// What Fortran programs expect of Open MPI's binary interface.
#pragma once

#include "fortran/block_sentinels.hpp"

namespace chorus::fortran {

constexpr int predefined_key_offset = 0;

}  // namespace chorus::fortran
