// Recycled memory for what is made and dropped once a message: requests, coroutine frames, early arrivals.
// Like the rest of the core, it relies on the library lock.
#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <vector>

namespace chorus {

class Pool {
public:
    static void* allocate(std::size_t size) {
        if (size > largest) return ::operator new(size);
        Shelf& shelf = shelves[index_for(size)];
        if (shelf.top == nullptr) return ::operator new(index_for(size) * step);
        --shelf.count;
        Block* block = shelf.top;
        shelf.top = block->below;
        return block;
    }

    static void release(void* memory, std::size_t size) {
        if (size > largest || shelves[index_for(size)].count * size > shelf_bytes) {
            ::operator delete(memory);
            return;
        }
        Shelf& shelf = shelves[index_for(size)];
        ++shelf.count;
        shelf.top = new (memory) Block{shelf.top};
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
    static inline std::array<Shelf, largest / step + 1> shelves{};
};

/// A base for classes that `new` takes from the pool.
struct Pooled {
    static void* operator new(std::size_t size) { return Pool::allocate(size); }
    static void operator delete(void* memory, std::size_t size) { Pool::release(memory, size); }
};

template <class T>
struct PoolAllocator {
    using value_type = T;
    PoolAllocator() = default;
    template <class Other>
    explicit PoolAllocator(PoolAllocator<Other> /*other*/) {}
    T* allocate(std::size_t count) { return static_cast<T*>(Pool::allocate(count * sizeof(T))); }
    void deallocate(T* memory, std::size_t count) { Pool::release(memory, count * sizeof(T)); }
    bool operator==(const PoolAllocator&) const = default;
};

template <class T>
using PoolVector = std::vector<T, PoolAllocator<T>>;

/// Uninitialised bytes from the pool.
class Scratch {
public:
    Scratch() = default;
    explicit Scratch(std::size_t size)
        : bytes_(size > 0 ? static_cast<std::byte*>(Pool::allocate(size)) : nullptr), size_(size) {}
    Scratch(Scratch&& other) noexcept { swap(other); }
    Scratch& operator=(Scratch other) noexcept {
        swap(other);
        return *this;
    }
    ~Scratch() {
        if (bytes_ != nullptr) Pool::release(bytes_, size_);
    }
    [[nodiscard]] std::byte* data() const { return bytes_; }
    [[nodiscard]] std::size_t size() const { return size_; }

private:
    void swap(Scratch& other) noexcept {
        std::swap(bytes_, other.bytes_);
        std::swap(size_, other.size_);
    }
    std::byte* bytes_ = nullptr;
    std::size_t size_ = 0;
};

}  // namespace chorus
