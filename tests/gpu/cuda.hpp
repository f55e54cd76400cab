// The CUDA driver as a test program uses it: the stand-in, or with TEST_REAL_GPU=1 the machine's own.
#pragma once

#include "gpu/cuda_api.hpp"
#include "gpu/stand_in/controls.hpp"

namespace chorus::gpu::cuda {

struct Location {
    unsigned type = 1;  ///< A device.
    int id = 0;
};

struct AllocationProperties {
    unsigned type = 1;  ///< Pinned.
    unsigned handle_types = 0;
    Location location;
    void* for_windows = nullptr;
    unsigned long long flags = 0;
};

struct AccessDescription {
    Location location;
    unsigned flags = 3;  ///< Reading and writing.
};

using Flags = unsigned long long;
using PhysicalMemory = unsigned long long;

// What programs call, and the library does not.
#define CHORUS_CUDA_PROGRAM_FUNCTIONS(X)                                               \
    X(cuInit, , unsigned)                                                              \
    X(cuCtxSetCurrent, , Context)                                                      \
    X(cuDevicePrimaryCtxReset, _v2, int)                                               \
    X(cuMemAlloc, _v2, Pointer*, std::size_t)                                          \
    X(cuMemAllocManaged, , Pointer*, std::size_t, unsigned)                            \
    X(cuMemAllocAsync, , Pointer*, std::size_t, Stream)                                \
    X(cuMemAllocHost, _v2, void**, std::size_t)                                        \
    X(cuMemFree, _v2, Pointer)                                                         \
    X(cuMemFreeHost, , void*)                                                          \
    X(cuMemAddressReserve, , Pointer*, std::size_t, std::size_t, Pointer, Flags)       \
    X(cuMemCreate, , PhysicalMemory*, std::size_t, const AllocationProperties*, Flags) \
    X(cuMemMap, , Pointer, std::size_t, std::size_t, PhysicalMemory, Flags)            \
    X(cuMemSetAccess, , Pointer, std::size_t, const AccessDescription*, std::size_t)   \
    X(cuMemcpy, , Pointer, Pointer, std::size_t)

struct ProgramFunctions : Functions {
    CHORUS_CUDA_PROGRAM_FUNCTIONS(CHORUS_CUDA_MEMBER)
};

}  // namespace chorus::gpu::cuda

namespace test {

namespace cu = chorus::gpu::cuda;

struct Cuda : cu::ProgramFunctions {
    /// Loads the driver, and starts nothing.
    Cuda();

    /// Makes the primary context of `device` the calling thread's.
    void start();

    stand_in::Controls* stand_in = nullptr;  ///< Null with a real driver.
    int device = 0;                          ///< On the stand-in, not the first: so that one is never chosen.
    cu::Context context = nullptr;
};

/// Loaded on first use.
Cuda& cuda();

/// Ends the program unless the driver's call has succeeded.
void must(cu::Result result);

}  // namespace test
