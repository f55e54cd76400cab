#include "io/transfer.hpp"

#include <algorithm>
#include <memory>

#include "io/piece_writer.hpp"

namespace chorus {
namespace {

/// Bounds the memory for packing and for reading across holes.
constexpr Count batch_bytes = MiB;

/// Each of these may cost a lock and a flush of the file.
constexpr Count device_batch_bytes = 16 * MiB;

/// A system call costs about as much as copying this.
constexpr Count bytes_worth_a_call = 8 * KiB;

Count write_blocks(Storage& storage, const Region& region, const std::byte* packed) {
    PieceWriter writer(storage, packed);
    for (const auto& [first, bytes, repeats, stride] : region.stretches()) {
        for (Count i = 0; i < repeats; ++i) writer.add(first + i * stride, bytes);
    }
    writer.flush();
    return region.size();
}

/// Makes a call for each run of adjacent blocks, and returns how much there was.
Count read_blocks(const Storage& storage, const Region& region, std::byte* packed) {
    Count done = 0;
    Count start = 0;
    Count size = 0;
    const auto flush = [&] {
        const Count got = storage.read(start, packed + done, size);
        done += got;
        return got == std::exchange(size, 0);
    };
    for (const auto& [first, bytes, repeats, stride] : region.stretches()) {
        for (Count i = 0; i < repeats; ++i, size += bytes) {
            if (first + i * stride == start + size) continue;
            if (!flush()) return done;
            start = first + i * stride;
        }
    }
    flush();
    return done;
}

Count read_across_holes(const Storage& storage, const Region& region, std::byte* packed) {
    const Count start = region.start();
    const Count span = region.end() - start;
    const auto memory = std::make_unique_for_overwrite<std::byte[]>(span);
    const Count end = start + storage.read(start, memory.get(), span);
    return Image{memory.get(), start}.gather(region.stretches(), end, packed);
}

void transfer_in_batches(Storage& storage, Transfer& transfer) {
    const Region& rest = transfer.region;
    const bool reading = transfer.direction == Direction::read;
    const bool staged = !transfer.data.contiguous();
    const auto staging =
        staged ? std::make_unique_for_overwrite<std::byte[]>(std::min(rest.size(), batch_bytes)) : nullptr;
    const bool may_cross_holes = reading && !rest.contiguous() && rest.ascending();
    while (!rest.empty()) {
        Region part = rest.contiguous() && !staged ? rest : rest.first(batch_bytes);
        if (may_cross_holes) part = part.before(part.start() + batch_bytes);
        const bool across_holes =
            may_cross_holes && (part.blocks() - 1) * bytes_worth_a_call > part.end() - part.start() - part.size();
        std::byte* packed = staged ? staging.get() : transfer.data.data();
        if (staged && !reading) transfer.data.first(part.size()).pack(packed);
        const Count got = !reading       ? write_blocks(storage, part, packed)
                          : across_holes ? read_across_holes(storage, part, packed)
                                         : read_blocks(storage, part, packed);
        if (staged && reading) transfer.data.first(got).unpack(packed);
        transfer.advance(part.size(), got);
    }
}

/// Copies to and from a GPU need the library lock, so they come between the accesses. An atomic one cannot be split.
void transfer_through_host(Storage& storage, Transfer& transfer) {
    const Count size = transfer.region.size();
    const Scratch staging(storage.atomic ? size : std::min(size, device_batch_bytes));
    const bool reading = transfer.direction == Direction::read;
    while (!transfer.region.empty()) {
        const Buffer data = transfer.data.first(staging.size());
        Transfer part{transfer.direction, transfer.region.first(data.size()), {staging.data(), data.size()}};
        if (!reading) data.pack(staging.data());
        transfer_alone(storage, part);
        if (reading) data.first(part.moved).unpack(staging.data());
        transfer.advance(data.size(), part.moved);
    }
}

}  // namespace

void transfer_alone(Storage& storage, Transfer& transfer) {
    const Region& region = transfer.region;
    if (region.empty()) return;
    if (transfer.data.on_device()) return transfer_through_host(storage, transfer);
    storage.access(transfer.direction, region.start(), region.end(), [&] { transfer_in_batches(storage, transfer); });
}

}  // namespace chorus
