#include "transport/shm/arena.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>

namespace chorus {
namespace {

/// Blocks of this size and more are aligned to it, and go back to the system when freed.
constexpr Count large_block = 64 * KiB;

}  // namespace

Count Arena::block_size_for(Count size) {
    return static_cast<Count>(std::bit_ceil<std::uint64_t>(std::max(size, grain)));
}

Arena::Offset Arena::pop(Stacks& stacks, Count block_size) {
    std::atomic<Top>& stack = stacks[std::countr_zero<std::uint64_t>(block_size)];
    for (Top top = stack.load(); top.grains != 0;) {
        const Offset block = top.grains * grain;
        if (!stack.compare_exchange_weak(top, {next_free(block).load(), top.changes + 1})) continue;
        next_free(block).store(0);
        return block;
    }
    return 0;
}

void Arena::push(Stacks& stacks, Offset block, Count block_size) {
    std::atomic<Top>& stack = stacks[std::countr_zero<std::uint64_t>(block_size)];
    Top top = stack.load();
    do {
        next_free(block).store(top.grains);
    } while (!stack.compare_exchange_weak(top, {static_cast<std::uint32_t>(block / grain), top.changes + 1}));
}

/// From the memory that has never been used, as far as `limit`.
Arena::Offset Arena::carve(Count block_size, Count limit) {
    Offset used = header().used.load();
    Offset block = 0;
    do {
        block = round_up(std::max<Count>(static_cast<Count>(used), sizeof(Header)), std::min(block_size, large_block));
        if (block + block_size > static_cast<Offset>(limit)) return 0;
    } while (!header().used.compare_exchange_weak(used, block + block_size));
    return block;
}

Arena::Offset Arena::allocate(Count size) {
    const Offset block = pop(header().free_blocks, block_size_for(size));
    return block != 0 ? block : carve(block_size_for(size), size_);
}

void Arena::release(Offset block, Count size) {
    const Count block_size = block_size_for(size);
    next_free(block).store(1);  // Shows whether the pages went: qemu-user reports success and does nothing.
    if (block_size < large_block || madvise(address(block), block_size, MADV_REMOVE) != 0 || next_free(block) != 0)
        std::memset(address(block), 0, size);
    push(header().free_blocks, block, block_size);
}

Arena::Lease Arena::lease(Count size) {
    const Count block_size = block_size_for(size);
    Offset block = pop(header().returned_loans, block_size);
    if (block == 0) block = pop(header().free_blocks, block_size);
    if (block == 0) block = carve(block_size, size_ - size_ / 4);  // The rest is for small blocks, which matter more.
    if (block == 0) return {};
    for (Count kept = header().kept.load(); kept + block_size <= size_ / 3;) {
        if (header().kept.compare_exchange_weak(kept, kept + block_size)) return {block, true};
    }
    return {block, false};
}

void Arena::end_lease(Lease lease, Count size) {
    if (!lease.kept) return push(header().returned_loans, lease.block, block_size_for(size));
    release(lease.block, block_size_for(size));
    header().kept -= block_size_for(size);
}

}  // namespace chorus
