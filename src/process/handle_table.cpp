#include "process/handle_table.hpp"

#include <algorithm>
#include <utility>

namespace chorus {

bool HandleTable::add_vacancy(Number kind, Number& list) {
    const Number index = size();
    if (index > index_mask) return false;
    if (arrays_.empty() || index == arrays_.back().size()) {
        std::vector<Entry> larger(std::max<std::size_t>(2 * std::size_t{index}, 16));
        std::copy_n(entries_.load(), index, larger.begin());
        entries_ = arrays_.emplace_back(std::move(larger)).data();
    }
    count_ = index + 1;
    entry_for(index).next_vacant = std::exchange(list, kind << kind_shift | index);
    return true;
}

}  // namespace chorus
