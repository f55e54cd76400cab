// Starting the driver, and its contexts.
#include "gpu/stand_in/driver.hpp"

namespace stand_in {
namespace {

thread_local std::array<DeviceContext*, 16> context_stack;
thread_local std::size_t depth = 0;

bool exists(int device) { return device >= 0 && device < devices; }

void end_context(int device) {
    free_memory_of(device);
    state().contexts[device].id = 0;
}

}  // namespace

Controls stand_in_controls{back_door};

State& state() {
    static State& forever = *new State;
    return forever;
}

DeviceContext* current_context() {
    return depth > 0 && context_stack[depth - 1]->id != 0 ? context_stack[depth - 1] : nullptr;
}

int device_of(const DeviceContext* context) { return static_cast<int>(context - state().contexts.data()); }

Result cuInit(unsigned flags) {
    const std::lock_guard lock(state().mutex);
    state().initialized |= flags == 0;
    return flags == 0 ? success : invalid_value;
}

Result cuGetErrorName(Result error, const char** name) {
    static constexpr std::pair<Result, const char*> names[] = {
        {invalid_value, "CUDA_ERROR_INVALID_VALUE"},
        {out_of_memory, "CUDA_ERROR_OUT_OF_MEMORY"},
        {not_initialized, "CUDA_ERROR_NOT_INITIALIZED"},
        {invalid_context, "CUDA_ERROR_INVALID_CONTEXT"},
        {already_mapped, "CUDA_ERROR_ALREADY_MAPPED"},
        {ecc_uncorrectable, "CUDA_ERROR_ECC_UNCORRECTABLE"},
        {peer_access_unsupported, "CUDA_ERROR_PEER_ACCESS_UNSUPPORTED"},
        {invalid_handle, "CUDA_ERROR_INVALID_HANDLE"}};
    *name = nullptr;
    for (const auto& [code, spelling] : names) {
        if (code == error) *name = spelling;
    }
    return *name != nullptr ? success : invalid_value;
}

Result cuDevicePrimaryCtxRetain(Context* context, int device) {
    ENTER();
    if (!exists(device)) return invalid_device;
    DeviceContext& primary = state().contexts[device];
    if (primary.id == 0) {
        primary.id = ++state().ids;
        ++stand_in_controls.contexts_made[device];
    }
    ++primary.references;
    *context = &primary;
    return success;
}

Result cuDevicePrimaryCtxRelease_v2(int device) {
    ENTER();
    if (!exists(device)) return invalid_device;
    if (state().contexts[device].references == 0) return invalid_context;
    if (--state().contexts[device].references == 0) end_context(device);
    return success;
}

Result cuDevicePrimaryCtxReset_v2(int device) {
    ENTER();
    if (!exists(device)) return invalid_device;
    end_context(device);
    return success;
}

Result cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
    ENTER();
    if (!exists(device)) return invalid_device;
    *flags = 0;
    *active = state().contexts[device].id != 0 ? 1 : 0;
    return success;
}

Result cuCtxGetCurrent(Context* context) {
    ENTER();
    *context = depth > 0 ? context_stack[depth - 1] : nullptr;
    return success;
}

Result cuCtxSetCurrent(Context context) {
    ENTER();
    if (depth > 0) --depth;
    return context != nullptr ? cuCtxPushCurrent_v2(context) : success;
}

Result cuCtxPushCurrent_v2(Context context) {
    ENTER();
    if (context == nullptr) return invalid_value;
    context_stack.at(depth++) = static_cast<DeviceContext*>(context);
    return success;
}

Result cuCtxPopCurrent_v2(Context* context) {
    ENTER();
    if (depth == 0) return invalid_context;
    *context = context_stack[--depth];
    return success;
}

Result cuCtxGetId(Context context, unsigned long long* id) {
    ENTER();
    const DeviceContext* named = context != nullptr ? static_cast<DeviceContext*>(context) : current_context();
    if (named == nullptr || named->id == 0) return invalid_context;
    *id = named->id;
    return success;
}

}  // namespace stand_in
