// Allocations, and sharing them. Each is a file in memory, which is mapped only at its back door.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string>

#include "gpu/stand_in/driver.hpp"

namespace stand_in {
namespace {

using Kind = Allocation::Kind;

constexpr std::size_t address_space = std::size_t{4} << 30;
constexpr std::size_t alignment = 512;

Pointer lowest_address() {
    static const void* const start =
        mmap(nullptr, address_space, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return reinterpret_cast<Pointer>(start);
}

Pointer first_free_address(std::size_t size) {
    Pointer address = lowest_address();
    for (const auto& [start, allocation] : state().allocations) {
        if (allocation.kind == Kind::pinned) continue;
        if (start - address >= size) break;
        address = (start + allocation.origin.size + alignment - 1) / alignment * alignment;
    }
    return address;
}

/// Gives `file` a device address.
Result place(Pointer* address, Kind kind, int device, int file, const Allocation::Origin& origin) {
    *address = first_free_address(origin.size);
    if (!is_device_address(*address + origin.size - 1)) return out_of_memory;
    void* bytes = mmap(nullptr, origin.size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (bytes == MAP_FAILED) return out_of_memory;
    state().allocations.emplace(*address,
                                Allocation{kind, device, origin, ++state().ids, static_cast<std::byte*>(bytes)});
    return success;
}

Result allocate(Pointer* address, std::size_t size, Kind kind) {
    ENTER_IN_CONTEXT();
    if (size == 0) return invalid_value;
    const int file = memfd_create("device memory", MFD_CLOEXEC);
    if (ftruncate(file, static_cast<off_t>(size)) != 0) return out_of_memory;
    return place(address, kind, device_of(current_context()), file,
                 {getpid(), file, first_free_address(size), size, ++state().ids});
}

void release(Pointer address) {
    drain_default_stream();
    const Allocation gone = state().allocations.extract(address).mapped();
    if (gone.kind == Kind::pinned) {
        stand_in_controls.pinned_bytes -= static_cast<long>(gone.origin.size);
        return;
    }
    munmap(gone.bytes, gone.origin.size);
    if (gone.kind == Kind::mapped) {
        --stand_in_controls.mappings_open;
    } else {
        close(gone.origin.file);
    }
}

/// Null unless one begins exactly there.
Allocation* beginning_at(Pointer address) {
    auto* entry = allocation_at(address);
    return entry != nullptr && entry->first == address ? &entry->second : nullptr;
}

bool has_context(const Allocation& allocation) {
    return allocation.kind != Kind::pooled && allocation.kind != Kind::virtual_memory;
}

bool answer(Attribute attribute, void* data, Pointer start, const Allocation* allocation) {
    const auto give = [&]<class Value>(Value value) {
        const Value given = allocation != nullptr ? value : Value{};
        std::memcpy(data, &given, sizeof given);
        return true;
    };
    const Allocation known = allocation != nullptr ? *allocation : Allocation{};
    const bool reported_as_host = known.kind == Kind::pinned || known.kind == Kind::virtual_memory;
    switch (attribute) {
        case attribute_context: return give(Context{has_context(known) ? &state().contexts[known.device] : nullptr});
        case attribute_memory_type: return give(reported_as_host ? memory_host : memory_device);
        case attribute_sync_memops: return give(known.synchronous);
        case attribute_buffer_id: return give(known.id);
        case attribute_is_managed: return give(known.kind == Kind::managed);
        case attribute_device_ordinal: return give(known.device);
        case attribute_is_legacy_cuda_ipc_capable: return give(known.kind == Kind::plain);
        case attribute_range_start_addr: return give(start);
        case attribute_range_size: return give(known.origin.size);
    }
    return false;
}

}  // namespace

bool is_device_address(Pointer address) { return address - lowest_address() < address_space; }

std::pair<const Pointer, Allocation>* allocation_at(Pointer address) {
    auto after = state().allocations.upper_bound(address);
    if (after == state().allocations.begin()) return nullptr;
    auto& entry = *--after;
    return address - entry.first < entry.second.origin.size ? &entry : nullptr;
}

std::byte* back_door(const void* address) {
    const std::lock_guard lock(state().mutex);
    const auto number = reinterpret_cast<Pointer>(address);
    const auto* entry = allocation_at(number);
    return entry != nullptr ? entry->second.bytes + (number - entry->first) : reinterpret_cast<std::byte*>(number);
}

void free_memory_of(int device) {
    for (const auto& [start, allocation] : std::map(state().allocations)) {
        if (allocation.device == device && has_context(allocation)) release(start);
    }
}

Result cuMemAlloc_v2(Pointer* address, std::size_t size) { return allocate(address, size, Kind::plain); }

Result cuMemAllocManaged(Pointer* address, std::size_t size, unsigned /*flags*/) {
    return allocate(address, size, Kind::managed);
}

Result cuMemAllocAsync(Pointer* address, std::size_t size, Stream /*stream*/) {
    return allocate(address, size, Kind::pooled);
}

// Virtual memory is whole as soon as its addresses are reserved.
Result cuMemAddressReserve(Pointer* address, std::size_t size, std::size_t, Pointer, Flags) {
    return allocate(address, size, Kind::virtual_memory);
}
Result cuMemCreate(PhysicalMemory*, std::size_t, const AllocationProperties*, Flags) { return success; }
Result cuMemMap(Pointer, std::size_t, std::size_t, PhysicalMemory, Flags) { return success; }
Result cuMemSetAccess(Pointer, std::size_t, const AccessDescription*, std::size_t) { return success; }

Result cuMemFree_v2(Pointer address) {
    ENTER_IN_CONTEXT();
    const Allocation* allocation = beginning_at(address);
    if (allocation == nullptr || allocation->kind > Kind::pooled) return invalid_value;
    release(address);
    return success;
}

Result cuMemHostRegister_v2(void* memory, std::size_t size, unsigned /*flags*/) {
    ENTER_IN_CONTEXT();
    const auto address = reinterpret_cast<Pointer>(memory);
    if (size == 0) return invalid_value;
    if (allocation_at(address) != nullptr) return already_registered;
    state().allocations.emplace(address, Allocation{Kind::pinned,
                                                    device_of(current_context()),
                                                    {.size = size},
                                                    ++state().ids,
                                                    static_cast<std::byte*>(memory)});
    stand_in_controls.pinned_bytes += static_cast<long>(size);
    return success;
}

Result cuMemAllocHost_v2(void** memory, std::size_t size) {
    *memory = std::malloc(size);
    return cuMemHostRegister_v2(*memory, size, 0);
}

Result cuMemFreeHost(void* memory) {
    ENTER_IN_CONTEXT();
    if (beginning_at(reinterpret_cast<Pointer>(memory)) == nullptr) return invalid_value;
    release(reinterpret_cast<Pointer>(memory));
    std::free(memory);
    return success;
}

Result cuPointerGetAttributes(unsigned count, Attribute* attributes, void** data, Pointer address) {
    ENTER();
    const auto* entry = allocation_at(address);
    for (unsigned i = 0; i < count; ++i) {
        if (!answer(attributes[i], data[i], entry != nullptr ? entry->first : 0,
                    entry != nullptr ? &entry->second : nullptr))
            return invalid_value;
    }
    return success;
}

Result cuPointerSetAttribute(const void* value, Attribute attribute, Pointer address) {
    ENTER_IN_CONTEXT();
    auto* entry = allocation_at(address);
    if (entry == nullptr || attribute != attribute_sync_memops || !has_context(entry->second)) return invalid_value;
    entry->second.synchronous = *static_cast<const unsigned*>(value) != 0;
    drain_default_stream();
    return success;
}

Result cuIpcGetMemHandle(MemHandle* handle, Pointer address) {
    ENTER_IN_CONTEXT();
    const Allocation* allocation = beginning_at(address);
    if (allocation == nullptr || allocation->kind != Kind::plain) return invalid_value;
    std::memcpy(handle, &allocation->origin, sizeof allocation->origin);
    return success;
}

Result cuIpcOpenMemHandle_v2(Pointer* address, MemHandle handle, unsigned flags) {
    ENTER_IN_CONTEXT();
    Allocation::Origin origin{};
    std::memcpy(&origin, &handle, sizeof origin);
    if (flags != ipc_lazy_enable_peer_access) return invalid_value;
    if (origin.process == getpid()) return invalid_context;
    if (stand_in_controls.refuses_ipc) return peer_access_unsupported;
    for (auto& [start, other] : state().allocations) {
        const Allocation::Origin& old = other.origin;
        if (other.kind != Kind::mapped || old.process != origin.process) continue;
        if (old.id == origin.id) {
            ++other.references;
            *address = start;
            return success;
        }
        if (old.address < origin.address + origin.size && origin.address < old.address + old.size)
            return already_mapped;
    }
    const std::string path = "/proc/" + std::to_string(origin.process) + "/fd/" + std::to_string(origin.file);
    const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
    if (file < 0) return invalid_handle;
    const Result result = place(address, Kind::mapped, device_of(current_context()), file, origin);
    close(file);
    if (result != success) return result;
    ++stand_in_controls.mappings_made;
    ++stand_in_controls.mappings_open;
    return success;
}

Result cuIpcCloseMemHandle(Pointer address) {
    ENTER_IN_CONTEXT();
    Allocation* mapping = beginning_at(address);
    if (mapping == nullptr || mapping->kind != Kind::mapped) return invalid_value;
    if (--mapping->references == 0) release(address);
    return success;
}

}  // namespace stand_in
