// The part of NVIDIA's driver interface that the library uses, so that building needs no CUDA.
// tests/gpu/declarations.cpp compares it with the toolkit's cuda.h.
#pragma once

#include <cstddef>

namespace chorus::gpu::cuda {

enum Result : unsigned {
    success = 0,
    invalid_value = 1,
    not_initialized = 3,
    deinitialized = 4,
    invalid_context = 201,
};

enum Attribute : unsigned {
    attribute_context = 1,
    attribute_memory_type = 2,
    attribute_sync_memops = 6,
    attribute_buffer_id = 7,
    attribute_is_managed = 8,
    attribute_device_ordinal = 9,
    attribute_is_legacy_cuda_ipc_capable = 10,
    attribute_range_start_addr = 11,
    attribute_range_size = 12,
};

enum MemoryType : unsigned { memory_unknown = 0, memory_host = 1, memory_device = 2, memory_unified = 4 };

inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned host_register_portable = 1;
inline constexpr unsigned ipc_lazy_enable_peer_access = 1;

using Pointer = unsigned long long;
using Context = void*;
using Stream = void*;

struct MemHandle {
    char reserved[64];
};

struct Copy2D {
    struct Side {
        std::size_t x, y;
        MemoryType type;
        const void* host;
        Pointer device;
        void* array;
        std::size_t pitch;
    } from, to;
    std::size_t width, height;
};

struct Copy3D {
    struct Side {
        std::size_t x, y, z, level;
        MemoryType type;
        const void* host;
        Pointer device;
        void* array;
        void* reserved;
        std::size_t pitch, height;
    } from, to;
    std::size_t width, height, depth;
};

// X(name, suffix, parameters...). cuda.h turns many names into a later version's, and the bare symbol is the old one.
#define CHORUS_CUDA_FUNCTIONS(X)                                       \
    X(cuGetErrorName, , Result, const char**)                          \
    X(cuPointerGetAttributes, , unsigned, Attribute*, void**, Pointer) \
    X(cuPointerSetAttribute, , const void*, Attribute, Pointer)        \
    X(cuCtxGetCurrent, , Context*)                                     \
    X(cuCtxPushCurrent, _v2, Context)                                  \
    X(cuCtxPopCurrent, _v2, Context*)                                  \
    X(cuCtxGetId, , Context, unsigned long long*)                      \
    X(cuDevicePrimaryCtxGetState, , int, unsigned*, int*)              \
    X(cuDevicePrimaryCtxRetain, , Context*, int)                       \
    X(cuDevicePrimaryCtxRelease, _v2, int)                             \
    X(cuStreamCreate, , Stream*, unsigned)                             \
    X(cuStreamSynchronize, , Stream)                                   \
    X(cuMemcpyAsync, , Pointer, Pointer, std::size_t, Stream)          \
    X(cuMemcpy2DAsync, _v2, const Copy2D*, Stream)                     \
    X(cuMemcpy3DAsync, _v2, const Copy3D*, Stream)                     \
    X(cuMemHostRegister, _v2, void*, std::size_t, unsigned)            \
    X(cuIpcGetMemHandle, , MemHandle*, Pointer)                        \
    X(cuIpcOpenMemHandle, _v2, Pointer*, MemHandle, unsigned)          \
    X(cuIpcCloseMemHandle, , Pointer)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a member's name and its types.
#define CHORUS_CUDA_MEMBER(name, suffix, ...) Result (*name)(__VA_ARGS__) = nullptr;
// NOLINTEND(bugprone-macro-parentheses)

struct Functions {
    CHORUS_CUDA_FUNCTIONS(CHORUS_CUDA_MEMBER)
};

}  // namespace chorus::gpu::cuda
