// What the stand-in for NVIDIA's driver offers tests beyond the driver's interface.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>

namespace stand_in {

inline constexpr int devices = 2;

struct Controls {
    /// Where the CPU can reach the byte at a device address. Any other address is returned as it is.
    std::byte* (*back_door)(const void* address);

    std::atomic<bool> refuses_ipc;  ///< As between GPUs without peer access.
    std::atomic<bool> copies_fail;  ///< As with faulty memory, which shows only when a copy is waited for.

    // These count the asynchronous copies, which are all the library's.
    std::array<std::atomic<long>, 3> copies;  ///< Of one, two and three dimensions.
    std::atomic<long> bytes_through_host;
    std::atomic<long> bytes_between_devices;
    std::atomic<long> pageable_copies;
    std::atomic<long> overlapping_copies;  ///< Started while another stream had one under way.
    std::atomic<long> unfinished_copies;

    std::atomic<long> bytes_by_card;  ///< See hmem_fabric.cpp.
    std::atomic<long> pinned_bytes;
    std::atomic<long> mappings_made;
    std::atomic<long> mappings_open;
    std::array<std::atomic<long>, devices> contexts_made;
};

}  // namespace stand_in
