// The datatype constructors that take more than a list of pieces: arrays, pairs and Fortran kinds.
#pragma once

#include <span>

#include "datatype/datatype.hpp"

namespace chorus {

/// The indices taken from one dimension of an array: blocks of `length`, `period` apart, from `start` to its end.
struct Slice {
    Count size;
    Count start;
    Count length;
    Count period;
};

/// Part of a multidimensional array, with the extent of the whole. Serves subarrays and distributed arrays.
Ref<Datatype> make_array_part(PoolVector<Slice> slices, Order order, const Datatype& element);

/// The struct { value; index; }.
Ref<Datatype> make_pair_type(const Datatype& value, const Datatype& index);

/// The predefined pair of these types; null if MPI_MINLOC has no meaning for it.
Datatype* find_pair_type(Datatype& value, Datatype& index);

/// The predefined type for a Fortran kind with this decimal precision and exponent range. Either may be undefined.
Datatype& fortran_kind_type(TypeClass type_class, int precision, int range);

/// The named type of a class with this size in bytes, or null.
Datatype* sized_type(TypeClass type_class, int size);

/// Whether the program may not free `type`: it is named, or one of the unnamed predefined types above.
bool is_permanent(const Datatype& type);

}  // namespace chorus
