// Ways to take memory from the pool. They need the library lock, or a side's.
#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <vector>

#include "process/process.hpp"

namespace chorus {

/// A base for classes that `new` takes from the pool.
struct Pooled {
    static void* operator new(std::size_t size) { return pool().allocate(size); }
    static void operator delete(void* memory, std::size_t size) { pool().release(memory, size); }
};

template <class T>
struct PoolAllocator {
    using value_type = T;
    PoolAllocator() = default;
    template <class Other>
    explicit PoolAllocator(PoolAllocator<Other> /*other*/) {}
    T* allocate(std::size_t count) { return static_cast<T*>(pool().allocate(count * sizeof(T))); }
    void deallocate(T* memory, std::size_t count) { pool().release(memory, count * sizeof(T)); }
    bool operator==(const PoolAllocator&) const = default;
};

template <class T>
using PoolVector = std::vector<T, PoolAllocator<T>>;

/// Uninitialised bytes from the pool.
class Scratch {
public:
    Scratch() = default;
    explicit Scratch(std::size_t size)
        : bytes_(size > 0 ? static_cast<std::byte*>(pool().allocate(size)) : nullptr), size_(size) {}
    Scratch(Scratch&& other) noexcept { swap(other); }
    Scratch& operator=(Scratch other) noexcept {
        swap(other);
        return *this;
    }
    ~Scratch() {
        if (bytes_ != nullptr) pool().release(bytes_, size_);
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
