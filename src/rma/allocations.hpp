// The memory of MPI_Alloc_mem. A large block lies in the job's shared memory, so that the other ranks of a window over
// it can map it. A forked child gets a copy of it all the same.
#pragma once

#include "base/basics.hpp"

namespace chorus::rma {

/// Null if there is no memory.
void* allocate_block(Count size, Count alignment);

/// Says whether `base` was a block.
bool free_block(void* base);

/// Where these bytes are in the job's memory, or zero unless one block there holds them all.
Count shared_offset_of(Aint base, Count size);

}  // namespace chorus::rma
