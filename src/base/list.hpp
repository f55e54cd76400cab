// A doubly linked list that allocates nothing, because its items carry the links. Every operation takes constant time.
#pragma once

#include <cstddef>

namespace chorus {

/// A base of whatever a List holds. An item can be in one list for each `Tag`.
template <class Tag>
struct Links {  // NOLINT(bugprone-crtp-constructor-accessibility): the tag need not be the derived class.
    Links* previous = nullptr;
    Links* next = nullptr;
};

template <class Item, class Tag = Item>
class List {
public:
    [[nodiscard]] bool empty() const { return first_ == nullptr; }
    [[nodiscard]] Item& front() const { return static_cast<Item&>(*first_); }
    [[nodiscard]] Item& back() const { return static_cast<Item&>(*first_->previous); }

    /// Whether `item` is in any list with this tag.
    static bool is_listed(const Links<Tag>& item) { return item.next != nullptr; }

    void push(Links<Tag>& item) {
        if (first_ == nullptr) {
            first_ = item.previous = item.next = &item;
            return;
        }
        item = {first_->previous, first_};
        first_->previous = item.previous->next = &item;
    }

    void push_front(Links<Tag>& item) {
        push(item);
        first_ = &item;
    }

    void remove(Links<Tag>& item) {
        item.previous->next = item.next;
        item.next->previous = item.previous;
        if (first_ == &item) first_ = item.next != &item ? item.next : nullptr;
        item.next = nullptr;
    }

    Item& pop() {
        Item& item = front();
        remove(*first_);
        return item;
    }

    /// Moves the front to the back.
    void rotate() { first_ = first_->next; }

    /// Goes from the front to the back. The list must not change meanwhile.
    struct Iterator {
        Item& operator*() const { return static_cast<Item&>(*here); }
        void operator++() { here = here->next != first ? here->next : nullptr; }
        bool operator==(std::nullptr_t /*end*/) const { return here == nullptr; }

        Links<Tag>* here;
        Links<Tag>* first;
    };
    [[nodiscard]] Iterator begin() const { return {first_, first_}; }
    [[nodiscard]] static std::nullptr_t end() { return nullptr; }

private:
    Links<Tag>* first_ = nullptr;  ///< The items form a ring.
};

}  // namespace chorus
