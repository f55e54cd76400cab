#include "object/attributes.hpp"

// A callback may set or delete other attributes of the same object, so no iterator is held across one.

namespace chorus {

std::optional<void*> Attributes::get(const Keyval& key) const {
    for (const Entry& entry : entries_) {
        if (entry.key.get() == &key) return entry.value;
    }
    return std::nullopt;
}

void Attributes::set(Object& owner, Keyval& key, void* value) {
    Entry entry{key, value};
    erase(owner, key);
    entries_.push_back(std::move(entry));
}

void Attributes::erase(Object& owner, Keyval& key) {
    const std::optional<void*> value = get(key);
    if (!value) return;
    const Ref<Keyval> keep(key);
    if (key.on_delete) key.on_delete(owner, key, *value);
    std::erase_if(entries_, [&](const Entry& entry) { return entry.key.get() == &key; });
}

void Attributes::clear(Object& owner) {
    while (!entries_.empty()) erase(owner, *entries_.back().key);
}

void Attributes::copy_to(Object& owner, Attributes& copies, Object& duplicate) const {
    try {
        for (const Entry& entry : std::vector(entries_)) {
            if (!entry.key->on_copy) continue;
            if (const auto value = entry.key->on_copy(owner, *entry.key, entry.value)) {
                copies.entries_.push_back({entry.key, *value});
            }
        }
    } catch (const Error&) {
        copies.clear(duplicate);
        throw;
    }
}

}  // namespace chorus
