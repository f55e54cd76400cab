// Compares our declarations of the CUDA driver with the toolkit's. If this compiles, they agree.
#if __has_include(<cuda.h>)
#include <cuda.h>

#include <string_view>
#include <type_traits>

#include "gpu/cuda.hpp"

namespace chorus::gpu::cuda {
namespace {

/// Whether a value of one type can be passed for the other. Our handles are all void*.
template <class Ours, class Theirs>
constexpr bool passes_as() {
    if constexpr (std::is_pointer_v<Ours> != std::is_pointer_v<Theirs>) {
        return false;
    } else if constexpr (!std::is_pointer_v<Ours>) {
        return sizeof(Ours) == sizeof(Theirs) && std::is_class_v<Ours> == std::is_class_v<Theirs>;
    } else if constexpr (std::is_void_v<std::remove_pointer_t<Ours>>) {
        return true;
    } else {
        return passes_as<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
    }
}

template <class... Ours, class... Theirs>
constexpr bool called_alike(Result (*)(Ours...), CUresult (*)(Theirs...)) {
    return (passes_as<Ours, Theirs>() && ...);
}

#define SPELLED(symbol) #symbol
#define SYMBOL_OF(name) SPELLED(name)
#define CHECK_FUNCTION(name, suffix, ...)                              \
    static_assert(std::string_view(SYMBOL_OF(name)) == #name #suffix); \
    static_assert(called_alike(static_cast<Result (*)(__VA_ARGS__)>(nullptr), static_cast<decltype(&::name)>(nullptr)));
CHORUS_CUDA_FUNCTIONS(CHECK_FUNCTION)
CHORUS_CUDA_PROGRAM_FUNCTIONS(CHECK_FUNCTION)

constexpr bool same(unsigned ours, unsigned theirs) { return ours == theirs; }

static_assert(same(success, CUDA_SUCCESS) && same(invalid_value, CUDA_ERROR_INVALID_VALUE));
static_assert(same(not_initialized, CUDA_ERROR_NOT_INITIALIZED) && same(deinitialized, CUDA_ERROR_DEINITIALIZED));
static_assert(same(invalid_context, CUDA_ERROR_INVALID_CONTEXT));
static_assert(same(attribute_context, CU_POINTER_ATTRIBUTE_CONTEXT));
static_assert(same(attribute_memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE));
static_assert(same(attribute_sync_memops, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS));
static_assert(same(attribute_buffer_id, CU_POINTER_ATTRIBUTE_BUFFER_ID));
static_assert(same(attribute_is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED));
static_assert(same(attribute_device_ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL));
static_assert(same(attribute_is_legacy_cuda_ipc_capable, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE));
static_assert(same(attribute_range_start_addr, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR));
static_assert(same(attribute_range_size, CU_POINTER_ATTRIBUTE_RANGE_SIZE));
static_assert(same(memory_host, CU_MEMORYTYPE_HOST) && same(memory_device, CU_MEMORYTYPE_DEVICE));
static_assert(same(memory_unified, CU_MEMORYTYPE_UNIFIED));
static_assert(same(stream_non_blocking, CU_STREAM_NON_BLOCKING));
static_assert(same(host_register_portable, CU_MEMHOSTREGISTER_PORTABLE));
static_assert(same(ipc_lazy_enable_peer_access, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
static_assert(same(Location().type, CU_MEM_LOCATION_TYPE_DEVICE));
static_assert(same(AllocationProperties().type, CU_MEM_ALLOCATION_TYPE_PINNED));
static_assert(same(AccessDescription().flags, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
static_assert(offsetof(AllocationProperties, location) == offsetof(CUmemAllocationProp, location));

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments name members.
#define CHECK_MEMBER(shape, ours, theirs)                                                \
    static_assert(offsetof(Copy##shape, ours) == offsetof(CUDA_MEMCPY##shape, theirs) && \
                  sizeof(std::declval<Copy##shape>().ours) == sizeof(std::declval<CUDA_MEMCPY##shape>().theirs));
#define CHECK_SIDE(shape, ours, theirs)                \
    CHECK_MEMBER(shape, ours.type, theirs##MemoryType) \
    CHECK_MEMBER(shape, ours.device, theirs##Device)   \
    CHECK_MEMBER(shape, ours.pitch, theirs##Pitch)
// NOLINTEND(bugprone-macro-parentheses)
// clang-format off
CHECK_SIDE(2D, from, src) CHECK_SIDE(2D, to, dst)
CHECK_MEMBER(2D, width, WidthInBytes) CHECK_MEMBER(2D, height, Height)
CHECK_SIDE(3D, from, src) CHECK_SIDE(3D, to, dst)
CHECK_MEMBER(3D, from.height, srcHeight) CHECK_MEMBER(3D, to.height, dstHeight)
CHECK_MEMBER(3D, width, WidthInBytes) CHECK_MEMBER(3D, height, Height) CHECK_MEMBER(3D, depth, Depth)
// clang-format on

}  // namespace
}  // namespace chorus::gpu::cuda
#endif
