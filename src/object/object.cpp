#include "object/object.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace chorus {

void Object::grow_table() const {
    if (table().add_vacancy(static_cast<Number>(kind_))) return;
    fail(Err::no_mem, "this rank already holds {} {} handles, which is the limit", table().size(), noun_for(kind_));
}

const char* noun_for(Kind kind) {
    constexpr std::array nouns{"communicator", "group",         "datatype", "operation",     "request", "message",
                               "info object",  "error handler", "session",  "attribute key", "window",  "file"};
    return nouns.at(static_cast<int>(kind) - 1);
}

}  // namespace chorus
