// Noticing a GPU's driver whenever the program loads it, at no cost to one that never does.
//
// The loader adds each library to the end of a list. So while the last entry's link to the next is null, nothing has
// been loaded, and `process.unseen_library` points at that link. The entry must not be freed meanwhile, and holding a
// library of the program's would keep that from being unloaded. So unless the loader itself is last, as it is in most
// programs, an empty library of ours is loaded after the others, and again whenever more have come.
#pragma once

#include "datatype/buffer.hpp"

namespace chorus {

/// For a buffer that the program has given, if gpu::may_be_present(). It may let go of the library lock for a moment.
/// A `scattered` buffer is made of absolute addresses, and so may lie in several kinds of memory.
[[gnu::cold, gnu::noinline]] MemoryType classify(const void* base, Count count, const Datatype& type, bool scattered);

}  // namespace chorus
