// The arithmetic types that Fortran has and standard C++ lacks.
#pragma once

#include <cfloat>

namespace chorus {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

#if LDBL_MANT_DIG == 113
using Float128 = long double;
#else
using Float128 = __float128;
#endif

}  // namespace chorus
