#include "launcher/processes/environment.hpp"

#include <unistd.h>

#include <list>

#include "base/text.hpp"
#include "os/system.hpp"

namespace chorus::launcher {
namespace {

std::string_view name_in(std::string_view assignment) { return assignment.substr(0, assignment.find('=')); }

}  // namespace

Environment::Environment() {
    for (const std::string_view assignment : own_environment()) {
        if (!values_.contains(name_in(assignment))) set(assignment);  // The first counts, as for getenv.
    }
}

void Environment::set(std::string_view assignment) {
    const std::string_view name = name_in(assignment);
    if (name != assignment) set(name, assignment.substr(name.size() + 1));
}

void Environment::remove_all(std::string_view prefix) {
    const std::string_view start = name_in(prefix);
    const auto matches = [&](std::string_view name) {
        return start == prefix ? name.starts_with(start) : name == start;
    };
    for (auto next = values_.lower_bound(start); next != values_.end() && matches(next->first);)
        next = values_.erase(next);
}

std::optional<std::string_view> Environment::get(std::string_view name) const {
    if (const auto found = values_.find(name); found != values_.end()) return found->second;
    return base_ != nullptr ? base_->get(name) : std::nullopt;
}

Words Environment::assignments() const {
    Words all = base_ != nullptr ? base_->assignments() : Words{};
    std::erase_if(all, [&](const std::string& assignment) { return values_.contains(name_in(assignment)); });
    for (const auto& [name, value] : values_) all.push_back(text("{}={}", name, value));
    return all;
}

void Environment::install() const {
    // What getenv has returned must stay valid, so nothing is ever freed.
    static Immortal<std::list<std::pair<Words, std::vector<char*>>>> installed;
    auto& [words, pointers] = installed->emplace_back();
    words = assignments();
    pointers = pointers_to(words);
    environ = pointers.data();
}

}  // namespace chorus::launcher
