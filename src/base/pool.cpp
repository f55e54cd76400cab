#include "base/pool.hpp"

#include <algorithm>
#include <bit>

#include "base/basics.hpp"

namespace chorus {
namespace {

constexpr std::size_t least_worth_keeping = 32 * KiB;

#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t most_bytes = 0;
#else
constexpr std::size_t most_bytes = 16 * MiB;
#endif

bool worth_keeping(std::size_t size) { return size >= least_worth_keeping && size <= most_bytes; }

/// Up by at most a quarter, so that a block serves calls of nearly the same size.
std::size_t rounded(std::size_t size) {
    return round_up(static_cast<Count>(size), static_cast<Count>(std::bit_floor(size) / 4));
}

}  // namespace

void* LargeBlocks::allocate(std::size_t size) {
    if (!worth_keeping(size)) return ::operator new(size);
    size = rounded(size);
    for (std::size_t index = count_; index > 0; --index) {
        if (kept_[index - 1].size == size) return take(index - 1);
    }
    return ::operator new(size);
}

void LargeBlocks::release(void* memory, std::size_t size) {
    if (!worth_keeping(size)) {
        ::operator delete(memory);
        return;
    }
    size = rounded(size);
    while (count_ == kept_.size() || bytes_ + size > most_bytes) ::operator delete(take(0));
    kept_[count_++] = {memory, size};
    bytes_ += size;
}

void LargeBlocks::clear() {
    while (count_ > 0) ::operator delete(take(count_ - 1));
}

void* LargeBlocks::take(std::size_t index) {
    const Block block = kept_[index];
    std::shift_left(kept_.begin() + index, kept_.begin() + count_--, 1);
    bytes_ -= block.size;
    return block.memory;
}

}  // namespace chorus
