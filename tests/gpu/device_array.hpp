// An array of numbers in each kind of memory that a CUDA program can have, and what the tests of routes share.
#pragma once

#include <cstdlib>
#include <numeric>
#include <vector>

#include "gpu/cuda.hpp"
#include "support/cases.hpp"

namespace test {

enum class Memory { device, managed, pooled, virtual_memory, pinned };

/// Past two pieces of staging, and not a whole number of them.
inline constexpr int long_count = 300'001;
inline constexpr long long_bytes = long_count * long{sizeof(int)};

inline Cuda& started() {
    if (cuda().context == nullptr) cuda().start();
    return cuda();
}

inline std::vector<int> numbers_from(int first, int count) {
    std::vector<int> numbers(count);
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
}

class DeviceArray {
public:
    /// It holds numbers_from(first).
    explicit DeviceArray(int count, int first = -1'000'000, Memory memory = Memory::device)
        : count(count), memory_(memory) {
        const Cuda& driver = started();
        void* host = nullptr;
        switch (memory) {
            case Memory::device: must(driver.cuMemAlloc(&address_, bytes())); break;
            case Memory::managed: must(driver.cuMemAllocManaged(&address_, bytes(), 1)); break;
            case Memory::pooled: must(driver.cuMemAllocAsync(&address_, bytes(), nullptr)); break;
            case Memory::virtual_memory: map_virtual_memory(); break;
            case Memory::pinned:
                must(driver.cuMemAllocHost(&host, bytes()));
                address_ = reinterpret_cast<cu::Pointer>(host);
        }
        write(numbers_from(first, count));
    }
    DeviceArray(const DeviceArray&) = delete;
    DeviceArray& operator=(const DeviceArray&) = delete;

    /// Virtual memory is left until the program ends.
    ~DeviceArray() {
        if (memory_ == Memory::virtual_memory) return;
        must(memory_ == Memory::pinned ? cuda().cuMemFreeHost(data()) : cuda().cuMemFree(address_));
    }

    [[nodiscard]] int* data() const { return reinterpret_cast<int*>(address_); }

    void write(const std::vector<int>& numbers) const {
        must(cuda().cuMemcpy(address_, reinterpret_cast<cu::Pointer>(numbers.data()), bytes()));
    }

    [[nodiscard]] std::vector<int> read() const {
        std::vector<int> numbers(count);
        must(cuda().cuMemcpy(reinterpret_cast<cu::Pointer>(numbers.data()), address_, bytes()));
        return numbers;
    }

    [[nodiscard]] bool holds(int first) const { return read() == numbers_from(first, count); }

    const int count;

private:
    [[nodiscard]] std::size_t bytes() const { return count * sizeof(int); }

    void map_virtual_memory() {
        constexpr std::size_t granule = 2 << 20;
        const std::size_t size = (bytes() / granule + 1) * granule;
        const cu::Location place{.id = cuda().device};
        const cu::AllocationProperties properties{.location = place};
        const cu::AccessDescription access{place};
        cu::PhysicalMemory physical = 0;
        must(cuda().cuMemAddressReserve(&address_, size, 0, 0, 0));
        must(cuda().cuMemCreate(&physical, size, &properties, 0));
        must(cuda().cuMemMap(address_, size, 0, physical, 0));
        must(cuda().cuMemSetAccess(address_, size, &access, 1));
    }

    Memory memory_;
    cu::Pointer address_ = 0;
};

/// How much one of the stand-in's counts has grown.
class Growth {
public:
    using Counter = std::atomic<long> stand_in::Controls::*;
    explicit Growth(Counter counter) : counter_(counter), before_(now()) {}

    /// A real driver counts nothing, so there only the data is checked.
    [[nodiscard]] bool is(long expected) const { return cuda().stand_in == nullptr || now() - before_ == expected; }
    [[nodiscard]] bool at_least(long least) const { return cuda().stand_in == nullptr || now() - before_ >= least; }

private:
    [[nodiscard]] long now() const { return cuda().stand_in != nullptr ? (cuda().stand_in->*counter_).load() : 0; }

    Counter counter_;
    long before_;
};

inline bool ranks_share_memory() {
    const char* transport = std::getenv("CHORUS_TRANSPORT");
    return transport == nullptr || (transport != std::string("tcp") && transport != std::string("ofi"));
}

/// These tests have two ranks.
inline int other() { return 1 - rank; }

/// Sends `data` from rank 0 to `room` at rank 1.
inline void pass(const DeviceArray& data, const DeviceArray& room) {
    rank == 0 ? MPI_Send(data.data(), data.count, MPI_INT, 1, 0, MPI_COMM_WORLD)
              : MPI_Recv(room.data(), room.count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

inline void swap_with_other(const DeviceArray& data, const DeviceArray& room) {
    MPI_Sendrecv(data.data(), data.count, MPI_INT, other(), 0, room.data(), room.count, MPI_INT, other(), 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

}  // namespace test
