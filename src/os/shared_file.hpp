// Unnamed files that processes share as memory.
#pragma once

#include "base/basics.hpp"
#include "os/descriptor.hpp"

namespace chorus {

/// An unnamed file that can grow but not shrink.
Descriptor create_shared_file(const char* name);

/// Gives back its memory from `offset` on, which then reads as zeroes.
void clear_shared_file(int file, Count offset);

/// Fails where growing a shared file to `size` would kill the process.
void check_file_size_limit(Count size);

/// Grows `file` to cover the range if need be, and maps it. New memory reads as zero and costs nothing until touched.
std::byte* map_shared(int file, Count offset, Count size);

/// Saves this process a fault on each page of a part of such a mapping. Before Linux 5.14 it does nothing.
void prefault(void* memory, Count size);

}  // namespace chorus
