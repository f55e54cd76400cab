// Passing a list to a rank that does not know its length.
#pragma once

#include <span>
#include <vector>

#include "coll/collective.hpp"

namespace chorus {

/// Adds what comes to `list`. Either rank may be proc_null.
template <class Item>
Task exchange_lists(Collective coll, std::span<const Item> leaving, Rank to, std::vector<Item>* list, Rank from) {
    const std::size_t count = leaving.size();
    std::size_t coming = 0;
    co_await coll.exchange(bytes_of(count), to, bytes_of(coming), from);
    list->resize(list->size() + coming);
    co_await coll.exchange(bytes_of_all(leaving), to, bytes_of_all(std::span(*list).last(coming)), from);
}

}  // namespace chorus
