#include "object/attributes.hpp"

#include <algorithm>
#include <ranges>

#include "process/errors.hpp"

// During a callback, it or another thread may set or delete attributes of the same object. So no iterator is held
// across one, and an entry is marked while its value is being deleted, so that this happens only once.

namespace chorus {

std::optional<void*> Attributes::get(const Keyval& key) const {
    for (const auto& entry : std::views::reverse(entries_)) {
        if (entry.key.get() == &key) return entry.value;
    }
    return std::nullopt;
}

void Attributes::set(Object& owner, Keyval& key, void* value) {
    Entry entry{key, value};
    while (erase(owner, key)) {}
    entries_.push_back(std::move(entry));
}

bool Attributes::erase(Object& owner, Keyval& key) {
    const auto entry = std::ranges::find_if(
        entries_, [&](const Entry& one) { return one.key.get() == &key && one.eraser == nullptr; });
    if (entry == entries_.end()) return false;
    const Ref<Keyval> keep(key);
    const auto is_ours = [&](const Entry& one) { return one.eraser == &keep; };
    entry->eraser = &keep;
    try {
        if (key.on_delete) key.on_delete(owner, key, entry->value);
    } catch (const std::exception&) {
        if (const auto kept = std::ranges::find_if(entries_, is_ours); kept != entries_.end()) kept->eraser = nullptr;
        throw;
    }
    std::erase_if(entries_, is_ours);
    return true;
}

void Attributes::clear(Object& owner) {
    while (!entries_.empty()) {
        if (entries_.back().eraser != nullptr) {
            entries_.pop_back();
        } else {
            erase(owner, *entries_.back().key);
        }
    }
}

ErrorCode Attributes::discard(Object& owner) {
    ErrorCode first = 0;
    while (!entries_.empty()) {
        if (entries_.back().eraser != nullptr) {
            entries_.pop_back();
            continue;
        }
        const Ref<Keyval> key = entries_.back().key;
        const ErrorCode error = attempt([&] { erase(owner, *key); });
        if (first == 0) first = error;
        const auto kept = std::ranges::find_if(entries_, [&](const Entry& one) { return one.key.get() == key.get(); });
        if (error != 0 && kept != entries_.end()) entries_.erase(kept);
    }
    return first;
}

void Attributes::copy_to(Object& owner, Attributes& copies, Object& duplicate) const {
    try {
        for (const Entry& listed : std::vector(entries_)) {
            const auto live = std::ranges::find_if(
                entries_, [&](const Entry& one) { return one.key.get() == listed.key.get() && one.eraser == nullptr; });
            if (live == entries_.end() || listed.eraser != nullptr || !listed.key->on_copy) continue;
            if (const auto value = listed.key->on_copy(owner, *listed.key, live->value))
                copies.entries_.push_back({listed.key, *value});
        }
    } catch (const Error&) {
        copies.discard(duplicate);
        throw;
    }
}

}  // namespace chorus
