// Seeded random datatypes, each built twice: by the library, and as a naive type map.
#pragma once

#include "type_map.hpp"

namespace test {

struct RandomType {
    MPI_Datatype handle;
    TypeMap map;
};

/// Nests every constructor, in its int or its _c form, and checks on the way that each level decodes to the arguments
/// that it was given. The result is derived and committed.
RandomType random_type(int seed);

}  // namespace test
