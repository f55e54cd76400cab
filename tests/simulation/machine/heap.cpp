#include "machine/heap.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>

#include "machine/setup.hpp"

namespace chorus::simulation {

namespace {

struct alignas(std::max_align_t) BlockHeader {
    std::size_t size;
    Rank owner;
    unsigned generation;
};

constinit std::array<HeapUse, most_ranks> heaps;
constinit unsigned heap_generation = 0;

/// Whether the library uses CMA depends on where in their pages the buffers begin. So long blocks all begin a page, and
/// a run does not depend on what the process has allocated before it.
std::size_t alignment_for(std::size_t size) { return size >= 16 * KiB ? 4 * KiB : sizeof(BlockHeader); }

void* allocate_block(std::size_t size) noexcept {
    const std::size_t lead = alignment_for(size);
    void* start = nullptr;
    if (size > SIZE_MAX - lead || posix_memalign(&start, lead, lead + size) != 0) return nullptr;
    auto* header = reinterpret_cast<BlockHeader*>(displace(start, lead)) - 1;
    *header = {size, charged_rank, heap_generation};
    if (charged_rank != nobody) {
        HeapUse& use = heaps[charged_rank];
        use.now += static_cast<Count>(size);
        use.peak = std::max(use.peak, use.now);
    }
    return header + 1;
}

void free_block(void* block) noexcept {
    if (block == nullptr) return;
    const auto header = load<BlockHeader>(displace(block, -Aint{sizeof(BlockHeader)}));
    if (header.owner != nobody && header.generation == heap_generation)
        heaps[header.owner].now -= static_cast<Count>(header.size);
    std::free(displace(block, -static_cast<Aint>(alignment_for(header.size))));
}

}  // namespace

HeapUse& heap_of(Rank rank) { return heaps[rank]; }

void reset_heaps(int ranks) {
    std::fill_n(heaps.begin(), ranks, HeapUse{});
    ++heap_generation;
}

}  // namespace chorus::simulation

// The forms for arrays call these, unless a sanitizer has replaced them all.
[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
    return chorus::simulation::allocate_block(size);
}
[[gnu::noinline]] void* operator new(std::size_t size) {
    if (void* block = chorus::simulation::allocate_block(size)) return block;
    throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* block) noexcept { chorus::simulation::free_block(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept {
    chorus::simulation::free_block(block);
}
