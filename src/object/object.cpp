#include "object/object.hpp"

#include "base/error.hpp"

namespace chorus {

constinit Immortal<std::array<Object::Table, 16>> Object::tables;

void Object::Table::add_seat(Kind kind) {
    if (seats_.size() > index_mask) {
        fail(Err::no_mem, "this rank already holds {} {} handles, which is the limit", seats_.size(), noun_for(kind));
    }
    vacant_.reserve(seats_.capacity() + 1);  // So that vacating, in a destructor, cannot fail.
    vacant_.push_back(static_cast<Number>(kind) << kind_shift | static_cast<Number>(seats_.size()));
    seats_.push_back(nullptr);
}

const char* noun_for(Kind kind) {
    constexpr std::array nouns{"communicator", "group",         "datatype", "operation",     "request", "message",
                               "info object",  "error handler", "session",  "attribute key", "window",  "file"};
    return nouns.at(static_cast<int>(kind) - 1);
}

}  // namespace chorus
