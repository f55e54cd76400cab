// A first-in, first-out queue that allocates nothing: its items carry a `next` pointer.
#pragma once

namespace chorus {

template <class Item>
class Queue {
public:
    [[nodiscard]] bool empty() const { return first_ == nullptr; }
    [[nodiscard]] Item& front() const { return *first_; }

    void push(Item& item) {
        item.next = nullptr;
        (first_ == nullptr ? first_ : last_->next) = &item;
        last_ = &item;
    }

    Item& pop() {
        Item& item = *first_;
        first_ = item.next;
        return item;
    }

    /// Takes `item` out, in linear time, and says whether it was there.
    bool remove(Item& item) {
        Item* before = nullptr;
        for (Item* here = first_; here != nullptr; before = here, here = here->next) {
            if (here != &item) continue;
            (before == nullptr ? first_ : before->next) = item.next;
            if (last_ == &item) last_ = before;
            return true;
        }
        return false;
    }

private:
    Item* first_ = nullptr;
    Item* last_ = nullptr;
};

}  // namespace chorus
