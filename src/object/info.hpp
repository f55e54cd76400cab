// Info objects: keys with string values, in the order in which they were first set.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "object/object.hpp"

namespace chorus {

class Hints {
public:
    struct Entry {
        std::string key;
        std::string value;
    };

    Hints() = default;
    Hints(std::initializer_list<Entry> entries) : entries_(entries) {}

    [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

    [[nodiscard]] std::optional<std::string_view> get(std::string_view key) const;
    void set(std::string_view key, std::string_view value);
    bool erase(std::string_view key);

private:
    std::vector<Entry> entries_;
};

struct Info : Object {
    static constexpr Kind kind = Kind::info;
    explicit Info(Hints hints = {}) : Object(kind), hints(std::move(hints)) {}
    Hints hints;
};

}  // namespace chorus
