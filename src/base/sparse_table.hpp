// A table by rank that has entries only for the ranks that have been used, and is nearly as quick as an array.
#pragma once

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <vector>

#include "base/basics.hpp"

namespace chorus {

/// A hash table, behind a direct-mapped cache in which nearby keys never evict each other. Entries do not move.
template <class T>
class SparseTable {
public:
    /// `keys` is how many there may be.
    explicit SparseTable(int keys)
        : mask_(std::bit_ceil<unsigned>(std::min(keys, most_cached)) - 1), recent_(mask_ + 1) {}

    /// Null if there is none. The key is not negative.
    [[nodiscard]] T* find(int key) {
        const Slot& slot = recent_[key & mask_];
        if (slot.key != key) [[unlikely]]
            return look_up(key);
        if (slot.entry == nullptr) __builtin_unreachable();
        return slot.entry;
    }

    template <class... Arguments>
    T& emplace(int key, Arguments&&... arguments) {
        return entries_.try_emplace(key, std::forward<Arguments>(arguments)...).first->second;
    }

    [[nodiscard]] const std::unordered_map<int, T>& entries() const { return entries_; }

private:
    static constexpr int most_cached = 512;

    struct Slot {
        int key = -1;
        T* entry = nullptr;
    };

    [[gnu::noinline]] T* look_up(int key) {
        const auto found = entries_.find(key);
        if (found == entries_.end()) return nullptr;
        return (recent_[key & mask_] = {key, &found->second}).entry;
    }

    unsigned mask_;
    std::vector<Slot> recent_;
    std::unordered_map<int, T> entries_;
};

}  // namespace chorus
