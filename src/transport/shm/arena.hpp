// Memory that every rank on this machine has mapped, for collectives to share. Any rank may free what another took.
#pragma once

#include <array>
#include <atomic>

#include "base/basics.hpp"

namespace chorus {

/// Lock-free, so that a stopped process holds nobody up. Blocks are powers of two, and a freed block keeps its size.
class Arena {
public:
    /// The same in every process. Zero is no block.
    using Offset = std::uint64_t;

    Arena(std::byte* memory, Count size) : memory_(memory), size_(size) {}

    /// A zero-filled block, or zero if the arena is full.
    Offset allocate(Count size);
    void release(Offset block, Count size);

    /// A large block whose contents are anything. Within the budget, which is a third of the arena, it may be `kept`
    /// for good. Any other is only on loan for one collective, so a few serve any number of communicators.
    struct Lease {
        Offset block = 0;  ///< Zero if there is none to be had now.
        bool kept = false;
    };
    Lease lease(Count size);
    void end_lease(Lease lease, Count size);

    [[nodiscard]] std::byte* address(Offset block) const { return memory_ + block; }

private:
    static constexpr Count grain = 256;

    /// The top of a stack of free blocks, with a count of changes to tell a top that has left and come back.
    struct alignas(8) Top {
        std::uint32_t grains;
        std::uint32_t changes;
    };

    using Stacks = std::array<std::atomic<Top>, 48>;  ///< By the logarithm of the blocks' size.

    struct Header {
        std::atomic<Offset> used;
        std::atomic<Count> kept;
        Stacks free_blocks;
        Stacks returned_loans;  ///< They still have their pages, and their contents.
    };

    static Count block_size_for(Count size);
    Offset pop(Stacks& stacks, Count block_size);
    void push(Stacks& stacks, Offset block, Count block_size);
    Offset carve(Count block_size, Count limit);

    [[nodiscard]] Header& header() const { return *reinterpret_cast<Header*>(memory_); }
    [[nodiscard]] std::atomic_ref<std::uint32_t> next_free(Offset block) const {
        return std::atomic_ref(*reinterpret_cast<std::uint32_t*>(address(block)));
    }

    std::byte* memory_;
    Count size_;
};

}  // namespace chorus
