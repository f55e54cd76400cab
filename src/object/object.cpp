#include "object/object.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace chorus {

constinit Immortal<std::array<Object::Table, 16>> Object::tables;

void Object::Table::add_seat(Kind kind) {
    const Number index = size();
    if (index > index_mask)
        fail(Err::no_mem, "this rank already holds {} {} handles, which is the limit", index, noun_for(kind));
    if (arrays_.empty() || index == arrays_.back().size()) {
        std::vector<Seat> larger(std::max<std::size_t>(2 * std::size_t{index}, 16));
        std::copy_n(seats_.load(), index, larger.begin());
        seats_ = arrays_.emplace_back(std::move(larger)).data();
    }
    count_ = index + 1;
    first_vacant_ = static_cast<Number>(kind) << kind_shift | index;
}

const char* noun_for(Kind kind) {
    constexpr std::array nouns{"communicator", "group",         "datatype", "operation",     "request", "message",
                               "info object",  "error handler", "session",  "attribute key", "window",  "file"};
    return nouns.at(static_cast<int>(kind) - 1);
}

}  // namespace chorus
