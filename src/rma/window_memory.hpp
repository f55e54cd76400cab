// The memory of an allocated window: one piece for all the ranks that can share it, which each of them maps whole.
#pragma once

#include <string>
#include <vector>

#include "comm/comm.hpp"
#include "rma/locks.hpp"

namespace chorus::rma {

class WindowMemory : Pinned {
public:
    struct Wish {
        Count size;
        Count alignment;
        Count adjoining;  ///< Whether each part begins where the last ends. Not a bool, so that no padding is sent.
    };

    struct Part {
        std::byte* data = nullptr;
        UpdateLock* lock = nullptr;  ///< Null unless the part is in shared memory.
    };

    /// Collective. All ranks of `comm` are on one machine. A rank that cannot get shared
    /// memory makes do with memory of its own. If that fails as well, its part is null.
    WindowMemory(Comm& comm, const Wish& wish);

    std::vector<Part> parts;  ///< By rank, as this process sees them.
    std::string trouble;      ///< The last thing to go wrong.

private:
    std::byte* map(Count size, Count alignment);

    std::unique_ptr<SharedMemory> memory_;
};

}  // namespace chorus::rma
