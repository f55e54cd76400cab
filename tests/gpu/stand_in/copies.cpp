// Streams, and the copies that wait in them.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "gpu/stand_in/driver.hpp"

namespace stand_in {
namespace {

/// What cuMemAllocPitch rounds up to.
constexpr std::size_t pitch_unit = 512;

/// Zero for the host's memory.
unsigned long long id_at(Pointer address) {
    const auto* entry = is_device_address(address) ? allocation_at(address) : nullptr;
    return entry != nullptr ? entry->second.id : 0;
}

bool lies_in_one_allocation(Pointer address, std::size_t size) {
    return !is_device_address(address) || (id_at(address) != 0 && id_at(address) == id_at(address + size - 1));
}

bool is_valid(const Copy3D::Side& side, const Copy3D& copy) {
    const bool plain = side.type == memory_unified && side.x + side.y + side.z + side.level == 0;
    const bool roomy = side.pitch >= copy.width && side.height >= copy.height;
    const std::size_t span = ((copy.depth - 1) * side.height + copy.height - 1) * side.pitch + copy.width;
    return plain && roomy && lies_in_one_allocation(side.device, span);
}

std::byte* row_of(const Copy3D::Side& side, std::size_t plane, std::size_t row) {
    return back_door(reinterpret_cast<void*>(side.device)) + (plane * side.height + row) * side.pitch;
}

std::function<void()> deferred(const Copy3D& copy) {
    return [copy, ids = std::pair(id_at(copy.from.device), id_at(copy.to.device))] {
        if (ids != std::pair(id_at(copy.from.device), id_at(copy.to.device))) {
            std::fputs("FAILED: device memory has been freed while a copy was using it\n", stderr);
            std::abort();
        }
        for (std::size_t plane = 0; plane < copy.depth; ++plane) {
            const std::byte* from = row_of(copy.from, plane, 0);
            std::byte* to = row_of(copy.to, plane, 0);
            for (std::size_t row = 0; row < copy.height; ++row)
                std::memcpy(to + row * copy.to.pitch, from + row * copy.from.pitch, copy.width);
        }
    };
}

Queue* queue_of(Stream stream) {
    auto* queue = static_cast<Queue*>(stream);
    return queue != nullptr && queue->context_id == current_context()->id ? queue : nullptr;
}

Result enqueue(const Copy3D& copy, int dimensions, Stream stream) {
    ENTER_IN_CONTEXT();
    Queue* queue = queue_of(stream);
    if (queue == nullptr) return invalid_handle;
    if (!is_valid(copy.from, copy) || !is_valid(copy.to, copy)) return invalid_value;
    const bool between_devices = is_device_address(copy.from.device) && is_device_address(copy.to.device);
    const std::size_t pitches = copy.from.pitch | copy.to.pitch;
    if (dimensions > 1 && (pitches > INT32_MAX || (between_devices && pitches % pitch_unit != 0))) return invalid_value;

    Controls& counts = stand_in_controls;
    ++counts.copies[dimensions - 1];
    (between_devices ? counts.bytes_between_devices : counts.bytes_through_host) +=
        static_cast<long>(copy.width * copy.height * copy.depth);
    if (allocation_at(copy.from.device) == nullptr || allocation_at(copy.to.device) == nullptr)
        ++counts.pageable_copies;
    if (counts.unfinished_copies++ > std::ssize(queue->copies)) ++counts.overlapping_copies;
    queue->copies.push_back(deferred(copy));
    return success;
}

Copy3D::Side side_at(Pointer address, std::size_t pitch, std::size_t height) {
    return {.type = memory_unified, .device = address, .pitch = pitch, .height = height};
}

Copy3D one_row(Pointer to, Pointer from, std::size_t size) {
    return {side_at(from, size, 1), side_at(to, size, 1), size, 1, 1};
}

}  // namespace

void drain_default_stream() {
    for (const auto& copy : std::exchange(state().default_stream, {})) copy();
}

Result cuStreamCreate(Stream* stream, unsigned flags) {
    ENTER_IN_CONTEXT();
    *stream = &state().streams.emplace_back(Queue{current_context()->id, flags != stream_non_blocking, {}});
    return success;
}

Result cuStreamSynchronize(Stream stream) {
    ENTER_IN_CONTEXT();
    Queue* queue = queue_of(stream);
    if (queue == nullptr) return invalid_handle;
    if (queue->waits_for_default_stream) drain_default_stream();
    const auto copies = std::exchange(queue->copies, {});
    stand_in_controls.unfinished_copies -= std::ssize(copies);
    if (stand_in_controls.copies_fail) return ecc_uncorrectable;
    for (const auto& copy : copies) copy();
    return success;
}

Result cuMemcpyAsync(Pointer to, Pointer from, std::size_t size, Stream stream) {
    return enqueue(one_row(to, from, size), 1, stream);
}

Result cuMemcpy2DAsync_v2(const Copy2D* copy, Stream stream) {
    const auto widened = [&](const Copy2D::Side& side) {
        return Copy3D::Side{side.x, side.y, 0, 0, side.type, side.host, side.device, {}, {}, side.pitch, copy->height};
    };
    return enqueue({widened(copy->from), widened(copy->to), copy->width, copy->height, 1}, 2, stream);
}

Result cuMemcpy3DAsync_v2(const Copy3D* copy, Stream stream) { return enqueue(*copy, 3, stream); }

Result cuMemcpy(Pointer to, Pointer from, std::size_t size) {
    ENTER_IN_CONTEXT();
    if (!lies_in_one_allocation(to, size) || !lies_in_one_allocation(from, size)) return invalid_value;
    drain_default_stream();
    const std::byte* source = back_door(reinterpret_cast<void*>(from));
    state().default_stream.emplace_back([to, staged = std::vector(source, source + size)] {
        std::ranges::copy(staged, back_door(reinterpret_cast<void*>(to)));
    });
    if (!is_device_address(to) || allocation_at(to)->second.synchronous) drain_default_stream();
    return success;
}

}  // namespace stand_in
