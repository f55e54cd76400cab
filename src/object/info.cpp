#include "object/info.hpp"

namespace chorus {

std::optional<std::string_view> Hints::get(std::string_view key) const {
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    return found != entries_.end() ? std::optional<std::string_view>(found->value) : std::nullopt;
}

void Hints::set(std::string_view key, std::string_view value) {
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    if (found != entries_.end()) {
        found->value = value;
    } else {
        entries_.push_back({std::string(key), std::string(value)});
    }
}

bool Hints::erase(std::string_view key) {
    return std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; }) > 0;
}

}  // namespace chorus
