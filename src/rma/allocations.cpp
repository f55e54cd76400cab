#include "rma/allocations.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <deque>
#include <map>
#include <memory>
#include <unordered_set>

#include "base/error.hpp"
#include "os/system.hpp"
#include "process/parameters.hpp"
#include "process/process.hpp"
#include "rma/snapshot.hpp"
#include "runtime/job.hpp"
#include "runtime/mapping.hpp"

namespace chorus::rma {
namespace {

/// A child has copies of the blocks that it has inherited, and leaves the job's memory alone.
enum class Sharing : std::uint8_t { not_yet, begun, forked_child };

/// By the number of bits in the sizes that they have room for.
using FreeOffsets = std::array<std::vector<Count>, 64>;

/// The job's file is sparse, but places are used again all the same: saving it for a checkpoint takes time and memory
/// in proportion to its length.
class PlaceInFile : Pinned {
public:
    PlaceInFile(Count size, FreeOffsets& free_offsets)
        : bits_(std::bit_width(static_cast<std::uint64_t>(size - 1))), free_(free_offsets[bits_]), offset(take()) {}
    ~PlaceInFile() { free_.push_back(offset); }

private:
    /// A hole after each block, at which a snapshot's search for the end of the pages in use stops.
    static constexpr Count gap = Mapping::granule;

    Count take() {
        if (free_.empty()) return process.job->memory.page->allocated_bytes.fetch_add((Count{1} << bits_) + gap);
        const Count last = free_.back();
        free_.pop_back();
        return last;
    }

    int bits_;
    std::vector<Count>& free_;

public:
    const Count offset;
};

class SharedBlock : Pinned {
public:
    SharedBlock(Count size, FreeOffsets& free_offsets)
        : size(size), place_(size, free_offsets), mapping_(*process.job->memory.file, offset(), size) {
        madvise(data(), size, MADV_DODUMP);
    }
    ~SharedBlock() {
        if (!inherited) madvise(data(), size, MADV_REMOVE);
    }

    [[nodiscard]] std::byte* data() const { return mapping_.data(); }

    [[nodiscard]] Count offset() const { return place_.offset; }

    const Count size;
    bool inherited = false;  ///< This is a forked child, and the pages are its parent's.

private:
    PlaceInFile place_;
    Mapping mapping_;
};

}  // namespace

struct Allocations {
    Sharing sharing = Sharing::not_yet;
    Snapshots snapshots;
    FreeOffsets free_offsets;
    std::unordered_set<std::uintptr_t> plain;  ///< Complemented, so that a leak checker still sees a lost block.
    std::map<Aint, std::unique_ptr<SharedBlock>> shared;
    std::deque<std::unique_ptr<SharedBlock>> spare;  ///< The last few to be freed, whose pages are already there.
};

namespace {

Allocations& allocations() { return *process.allocations; }

void before_fork() {
    if (allocations().sharing == Sharing::begun) allocations().snapshots.before_fork();
    allocations().snapshots.finish();
}

void after_fork_in_parent() {
    if (allocations().sharing == Sharing::begun) allocations().snapshots.await_child();
}

void after_fork_in_child() {
    // A child that is forked before the job has been joined may yet become the rank.
    if (process.job != nullptr && std::exchange(allocations().sharing, Sharing::forked_child) == Sharing::begun) {
        for (const auto& block : std::exchange(allocations().spare, {})) block->inherited = true;
        std::vector<FileExtent> blocks;
        for (const auto& [base, block] : allocations().shared) {
            block->inherited = true;
            blocks.push_back({block->data(), block->offset(), block->size});
        }
        allocations().snapshots.take(blocks);
    }
}

/// The handlers that are registered first run closest to the fork. So these run under the library lock, which
/// startup/fork.cpp takes, and the program's handlers find the snapshot in place.
[[gnu::constructor(101)]] void give_children_snapshots() {
    allocations();  // This allocates, so a malloc that registers handlers when it is first used comes before us.
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

constexpr std::size_t most_spares = 4;
constexpr Count largest_spare = 16 * MiB;

/// Null if there is no way.
std::unique_ptr<SharedBlock> take_shared_block(Count size) {
    if (allocations().sharing == Sharing::forked_child || !allocations().snapshots.enable()) return nullptr;
    allocations().sharing = Sharing::begun;
    auto& spare = allocations().spare;
    const auto fits = [&](const auto& block) { return block->size >= size && block->size <= 2 * size; };
    if (const auto found = std::ranges::find_if(spare, fits); found != spare.end()) {
        std::unique_ptr<SharedBlock> block = std::move(*found);
        spare.erase(found);
        return block;
    }
    try {
        if (!Mapping::plentiful()) return nullptr;
        return std::make_unique<SharedBlock>(round_up(size, Mapping::granule), allocations().free_offsets);
    } catch (const Error&) {
        return nullptr;
    }
}

}  // namespace

void* allocate_block(Count size, Count alignment) {
    const Count shared_from = parameter("shared_alloc_from").number;
    const bool shareable = shared_from > 0 && size >= shared_from && process.job->memory.page->size > 1 &&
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
    allocations().snapshots.finish();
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
    return size <= block->size - (base - start) ? block->offset() + (base - start) : 0;
}

}  // namespace chorus::rma
