#include "rma/allocations.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <map>
#include <memory>
#include <unordered_set>

#include "base/error.hpp"
#include "base/parameters.hpp"
#include "boot/job.hpp"
#include "boot/mapping.hpp"
#include "rma/window_memory.hpp"

namespace chorus::rma {
namespace {

class SharedBlock : Pinned {
public:
    explicit SharedBlock(Count size)
        : size(size),
          offset(first_offset + job().memory.page->allocated_bytes.fetch_add(size)),
          mapping_(*job().memory.file, offset, size) {
        madvise(data(), size, MADV_DODUMP);
    }
    ~SharedBlock() { madvise(data(), size, MADV_REMOVE); }

    [[nodiscard]] std::byte* data() const { return mapping_.data(); }

    const Count size;
    const Count offset;

private:
    /// Far beyond the transport's part. The file is sparse, so no offset has to be used twice.
    static constexpr Count first_offset = Count{1} << 40;

    Mapping mapping_;
};

struct Allocations {
    std::unordered_set<std::uintptr_t> plain;  ///< Complemented, so that a leak checker still sees a lost block.
    std::map<Aint, std::unique_ptr<SharedBlock>> shared;
    std::deque<std::unique_ptr<SharedBlock>> spare;  ///< The last few to be freed, whose pages are already there.
};

Allocations& allocations() {
    static Immortal<Allocations> all;
    return *all;
}

constexpr std::size_t most_spares = 4;
constexpr Count largest_spare = 16 * MiB;

/// Null if there is no way.
std::unique_ptr<SharedBlock> take_shared_block(Count size) {
    auto& spare = allocations().spare;
    const auto fits = [&](const auto& block) { return block->size >= size && block->size <= 2 * size; };
    if (const auto found = std::ranges::find_if(spare, fits); found != spare.end()) {
        std::unique_ptr<SharedBlock> block = std::move(*found);
        spare.erase(found);
        return block;
    }
    try {
        return Mapping::plentiful() ? std::make_unique<SharedBlock>(round_up(size, Mapping::granule)) : nullptr;
    } catch (const Error&) {
        return nullptr;
    }
}

}  // namespace

void* allocate_block(Count size, Count alignment) {
    const Count shared_from = parameter("shared_alloc_from").number;
    const bool shareable = shared_from > 0 && size >= shared_from && job().memory.page->size > 1 &&
                           alignment <= sysconf(_SC_PAGESIZE) && size <= machine_memory();
    if (std::unique_ptr<SharedBlock> block = shareable ? take_shared_block(size) : nullptr) {
        std::byte* base = block->data();
        allocations().shared[reinterpret_cast<Aint>(base)] = std::move(block);
        return base;
    }
    void* base = nullptr;
    if (posix_memalign(&base, std::max(alignment, cache_line), std::max<Count>(size, 1)) != 0) return nullptr;
    allocations().plain.insert(~reinterpret_cast<std::uintptr_t>(base));
    return base;
}

bool free_block(void* base) {
    Allocations& all = allocations();
    if (auto shared = all.shared.extract(reinterpret_cast<Aint>(base))) {
        if (shared.mapped()->size <= largest_spare) all.spare.push_back(std::move(shared.mapped()));
        if (all.spare.size() > most_spares) all.spare.pop_front();
        return true;
    }
    if (all.plain.erase(~reinterpret_cast<std::uintptr_t>(base)) == 0) return false;
    std::free(base);
    return true;
}

Count shared_offset_of(Aint base, Count size) {
    const auto& shared = allocations().shared;
    const auto after = shared.upper_bound(base);
    if (after == shared.begin()) return 0;
    const auto& [start, block] = *std::prev(after);
    return size <= block->size - (base - start) ? block->offset + (base - start) : 0;
}

}  // namespace chorus::rma
