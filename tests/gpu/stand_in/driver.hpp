// A stand-in for NVIDIA's libcuda.so.1, which follows the driver's manual and takes every liberty that it gives:
//  - a device address faults when the CPU touches it, even in managed memory;
//  - a copy does nothing until it is waited for, and so does a program's cuMemcpy to a device without SYNC_MEMOPS;
//  - a copy must lie in one allocation, and within a device its pitch must be one that cuMemAllocPitch would choose;
//  - an address is reused as soon as it is free, while a mapping of the old allocation keeps the old data;
//  - IPC is refused for pools, managed and virtual memory, and within a process;
//  - a call without a current context fails, and a reset ends the context's streams and memory.
// It proves the library's logic, and nothing about the real driver.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <vector>

#include "gpu/cuda.hpp"

namespace stand_in {

using namespace chorus::gpu::cuda;

inline constexpr auto out_of_memory = static_cast<Result>(2);
inline constexpr auto invalid_device = static_cast<Result>(101);
inline constexpr auto already_mapped = static_cast<Result>(208);
inline constexpr auto ecc_uncorrectable = static_cast<Result>(214);
inline constexpr auto peer_access_unsupported = static_cast<Result>(217);
inline constexpr auto invalid_handle = static_cast<Result>(400);
inline constexpr auto already_registered = static_cast<Result>(712);

/// Only primary contexts exist.
struct DeviceContext {
    int references = 0;
    unsigned long long id = 0;  ///< Zero while it is inactive.
};

struct Allocation {
    enum class Kind { plain, managed, pooled, virtual_memory, mapped, pinned };

    /// What an IPC handle holds.
    struct Origin {
        int process;
        int file;
        Pointer address;
        std::size_t size;
        unsigned long long id;
    };

    Kind kind;
    int device;
    Origin origin;
    unsigned long long id;
    std::byte* bytes;
    int references = 1;
    bool synchronous = false;
};

struct Queue {
    unsigned long long context_id;
    bool waits_for_default_stream;
    std::vector<std::function<void()>> copies;
};

struct State {
    std::recursive_mutex mutex;
    bool initialized = false;
    unsigned long long ids = 0;
    std::array<DeviceContext, devices> contexts;
    std::map<Pointer, Allocation> allocations;  ///< On devices, and pinned.
    std::list<Queue> streams;
    std::vector<std::function<void()>> default_stream;
};

State& state();
DeviceContext* current_context();
int device_of(const DeviceContext* context);

/// Null unless one holds `address`.
std::pair<const Pointer, Allocation>* allocation_at(Pointer address);
bool is_device_address(Pointer address);
std::byte* back_door(const void* address);
void free_memory_of(int device);
void drain_default_stream();

}  // namespace stand_in

#define DECLARE(name, suffix, ...) stand_in::Result name##suffix(__VA_ARGS__);
namespace stand_in {
extern "C" {
extern Controls stand_in_controls;
CHORUS_CUDA_FUNCTIONS(DECLARE)
CHORUS_CUDA_PROGRAM_FUNCTIONS(DECLARE)
}
}  // namespace stand_in

// How each of the driver's functions begins.
#define ENTER()                                \
    const std::lock_guard lock(state().mutex); \
    if (!state().initialized) return not_initialized
#define ENTER_IN_CONTEXT() \
    ENTER();               \
    if (current_context() == nullptr) return invalid_context
