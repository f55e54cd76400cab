// The 32-bit numbers that stand for objects in every language and binary interface.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

namespace chorus {

class Object;

/// Below 4096: a predefined object, with its value in the standard ABI. Otherwise 30 bits: kind, generation, index.
/// So a stale or junk handle can be reported instead of followed.
using Number = std::uint32_t;

/// The numbered objects of one kind. Any thread may look one up without the lock.
class HandleTable {
public:
    static constexpr int kind_shift = 26;
    static constexpr Number index_mask = (1U << 22) - 1;

    [[nodiscard]] Number size() const { return count_.load(std::memory_order_acquire); }
    [[nodiscard]] Object* occupant(Number number) const {
        return (number & index_mask) < size() ? entry_for(number).occupant : nullptr;
    }

    // These change a list of vacant entries, given by its first number, or zero: the table's own, or a Side's.

    /// Adds one, unless the table has reached its limit.
    [[nodiscard]] bool add_vacancy(Number kind, Number& list);

    Number insert(Object& object, Number& list) {
        const Number number = list;
        entry_for(number).occupant = &object;
        list = entry_for(number).next_vacant;
        return number;
    }

    void erase(Number number, Number& list) {
        entry_for(number) = {nullptr, list};
        list = (number & ~generation_mask) | ((number + index_mask + 1) & generation_mask);
    }

    Number first_vacant = 0;

private:
    static constexpr Number generation_mask = ((1U << kind_shift) - 1) & ~index_mask;

    /// Vacant entries form lists, linked by the number that each will have next.
    struct Entry {
        Object* occupant;
        Number next_vacant;
    };

    [[nodiscard]] Entry& entry_for(Number number) const {
        return entries_.load(std::memory_order_acquire)[number & index_mask];
    }

    /// A full array is copied to one of twice the size, and kept, because a query may still be reading it.
    std::vector<std::vector<Entry>> arrays_;
    std::atomic<Entry*> entries_ = nullptr;  ///< The last of them.
    std::atomic<Number> count_ = 0;
};

}  // namespace chorus
