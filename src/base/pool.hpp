// Recycled memory for what is made and dropped once a call: requests, coroutine frames, unexpected messages, and the
// scratch arrays of collectives.
#pragma once

#include <array>
#include <cstddef>
#include <new>

namespace chorus {

/// The large blocks that were released last. malloc would give them back to the kernel, and the next call would then
/// fault on each of their pages.
class LargeBlocks {
public:
    void* allocate(std::size_t size);
    void release(void* memory, std::size_t size);
    void clear();

private:
    struct Block {
        void* memory;
        std::size_t size;
    };

    void* take(std::size_t index);

    std::array<Block, 16> kept_{};  ///< The oldest first.
    std::size_t count_ = 0;
    std::size_t bytes_ = 0;
};

/// It has no lock of its own.
class Pool {
public:
    void* allocate(std::size_t size) {
        if (size > largest) return large_.allocate(size);
        Shelf& shelf = shelves_[index_for(size)];
        if (shelf.top == nullptr) return ::operator new(index_for(size) * step);
        --shelf.count;
        Block* block = shelf.top;
        shelf.top = block->below;
        return block;
    }

    void release(void* memory, std::size_t size) {
        if (size > largest) return large_.release(memory, size);
        if (shelves_[index_for(size)].count * size > shelf_bytes) {
            ::operator delete(memory);
            return;
        }
        Shelf& shelf = shelves_[index_for(size)];
        ++shelf.count;
        shelf.top = new (memory) Block{shelf.top};
    }

    /// Gives back all the memory that it holds.
    void clear() {
        large_.clear();
        for (Shelf& shelf : shelves_) {
            for (; shelf.count > 0; --shelf.count) {
                Block* block = shelf.top;
                shelf.top = block->below;
                ::operator delete(block);
            }
        }
    }

private:
#ifdef __SANITIZE_ADDRESS__
    static constexpr std::size_t largest = 0;  // Recycling would hide a use after free.
#else
    static constexpr std::size_t largest = 2048;
#endif
    static constexpr std::size_t step = 32;
    static constexpr std::size_t shelf_bytes = std::size_t{2} << 20;  ///< The most that a burst leaves behind.

    struct Block {
        Block* below;
    };
    struct Shelf {
        Block* top;
        std::size_t count;
    };

    static constexpr std::size_t index_for(std::size_t size) { return (size + step - 1) / step; }

    std::array<Shelf, largest / step + 1> shelves_{};
    LargeBlocks large_;
};

}  // namespace chorus
