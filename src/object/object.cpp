#include "object/object.hpp"

#include "base/error.hpp"

namespace chorus {

constinit Immortal<std::array<Object::Table, 16>> Object::tables;

void Object::Table::add_seat(Kind kind) {
    if (seats_.size() > index_mask) {
        fail(Err::no_mem, "this rank already holds {} {} handles, which is the limit", seats_.size(), noun_for(kind));
    }
    seats_.push_back({});
    first_vacant_ = static_cast<Number>(kind) << kind_shift | count_++;
}

const char* noun_for(Kind kind) {
    constexpr std::array nouns{"communicator", "group",         "datatype", "operation",     "request", "message",
                               "info object",  "error handler", "session",  "attribute key", "window",  "file"};
    return nouns.at(static_cast<int>(kind) - 1);
}

}  // namespace chorus
