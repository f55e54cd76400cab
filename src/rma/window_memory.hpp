// The memory of an allocated window: one unnamed file for the ranks that can share it, which each of them maps whole.
#pragma once

#include <string>
#include <vector>

#include "comm/comm.hpp"
#include "rma/locks.hpp"

namespace chorus::rma {

/// A shared file would be granted at any size, and the program killed when it came to use it.
Count machine_memory();

class WindowMemory : Pinned {
public:
    struct Wish {
        Count size;
        Count alignment;
        Count adjoining;  ///< Whether each part begins where the last ends. Not a bool, so that no padding is sent.
    };

    struct Part {
        std::byte* data = nullptr;
        UpdateLock* lock = nullptr;  ///< Null unless the part is in the file.
    };

    /// Collective. `sharers` are the ranks that use the same file as this one, itself included. A rank that cannot get
    /// the file makes do with memory of its own. If that fails as well, its part is null.
    WindowMemory(Comm& comm, const std::vector<Rank>& sharers, const Wish& wish);
    ~WindowMemory();

    std::vector<Part> parts;  ///< By rank, as this process sees them.
    std::string trouble;      ///< The last thing to go wrong.

private:
    /// Private memory if `file` is negative. Null on failure.
    std::byte* map(int file, Count size, Count alignment);

    void* mapping_ = nullptr;
    Count mapped_ = 0;
};

}  // namespace chorus::rma
