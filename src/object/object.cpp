#include "object/object.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace chorus {

void Object::grow_table() const {
    // A side takes a run of entries, so that it shares few of the table's cache lines with others.
    int wanted = side_ == 0 ? 1 : 64;
    while (wanted > 0 && table().add_vacancy(static_cast<Number>(kind_), vacancies())) --wanted;
    if (vacancies() == 0) std::swap(vacancies(), table().first_vacant);
    for (Side* other : process.sides) {
        if (vacancies() == 0 && kind_ == Kind::request && other != nullptr)
            std::swap(vacancies(), other->first_vacant_request);
    }
    if (vacancies() != 0) return;
    fail(Err::no_mem, "this rank already holds {} {} handles, which is the limit", table().size(), noun_for(kind_));
}

/// The destructor of a communicator or a datatype changes more than a side's lock covers.
[[gnu::noinline]] void Object::destroy_on_side() const {
    if (side_ != 0) [[likely]] {
        delete this;
        return;
    }
    retain();
    Side::held->orphans.push_back(this);
    Side::held->ask_for_library();
}

const char* noun_for(Kind kind) {
    constexpr std::array nouns{"communicator", "group",         "datatype", "operation",     "request", "message",
                               "info object",  "error handler", "session",  "attribute key", "window",  "file"};
    return nouns.at(static_cast<int>(kind) - 1);
}

}  // namespace chorus
