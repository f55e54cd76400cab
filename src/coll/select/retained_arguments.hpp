// What a collective's arguments refer to, kept for as long as it may run.
#pragma once

#include "object/object.hpp"

namespace chorus {

/// One pointer, because most calls hold nothing, and a request takes it over.
class RetainedArguments {
public:
    RetainedArguments() = default;
    RetainedArguments(RetainedArguments&& other) noexcept : last_(std::exchange(other.last_, nullptr)) {}
    ~RetainedArguments() {
        if (last_ != nullptr) drop(last_);
    }

    void keep(const Object& object) { add(0).object = object; }

    /// Uninitialised.
    template <class T>
    T* array(std::size_t count) {
        static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= alignof(Item));
        return reinterpret_cast<T*>(&add(count * sizeof(T)) + 1);
    }

private:
    /// Followed by its array, if any.
    struct Item {
        Item* before;
        std::size_t size;
        Ref<const Object> object;
    };

    Item& add(std::size_t array_bytes) {
        const std::size_t size = sizeof(Item) + array_bytes;
        return *(last_ = new (pool().allocate(size)) Item{last_, size, {}});
    }

    [[gnu::noinline]] static void drop(Item* item) {
        while (item != nullptr) {
            Item* const dropped = std::exchange(item, item->before);
            const std::size_t size = dropped->size;
            std::destroy_at(dropped);
            pool().release(dropped, size);
        }
    }

    Item* last_ = nullptr;
};

}  // namespace chorus
