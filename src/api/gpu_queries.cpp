// Asking whether buffers may be in a GPU's memory.
#include "api/entry.hpp"
#include "comm/memory_kinds.hpp"

namespace chorus::api {
namespace {

bool takes_buffers_of(GpuType type) { return type == GpuType::cuda && cuda_supported(); }

void gpu_query_support(GpuType type, int& is_supported) { is_supported = takes_buffers_of(type); }

int query_cuda_support() { return takes_buffers_of(GpuType::cuda); }
int query_hip_support() { return takes_buffers_of(GpuType::hip); }
int query_rocm_support() { return takes_buffers_of(GpuType::hip); }
int query_ze_support() { return takes_buffers_of(GpuType::ze); }

}  // namespace
}  // namespace chorus::api

#include "generated/gpu_queries.inc"
