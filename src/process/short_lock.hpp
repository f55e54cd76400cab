// A lock for the little that threads change without the library lock: errors' messages, the records of queries,
// and what the continuations of a side's operations note.
#pragma once

#include "base/basics.hpp"

namespace chorus {

/// There is one for the whole process, so that a fork can hold it, and the child find everything whole. Its holder may
/// take it again, but must not take the library lock or wait for another thread.
class ShortLock : Pinned {
public:
    ShortLock();
    ~ShortLock();
};

}  // namespace chorus
