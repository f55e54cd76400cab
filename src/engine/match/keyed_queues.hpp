// A hash table of first-in, first-out queues, keyed by envelope. Every operation takes constant time.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "engine/operation.hpp"

namespace chorus {

/// Which parts of an envelope are wildcards, as two bits.
using Pattern = unsigned;
inline constexpr Pattern pattern_count = 4;
inline constexpr Pattern exact = 0;
inline constexpr Pattern all_wild = 3;

inline Pattern pattern_of(Envelope wanted) {
    return (wanted.source == any_source ? 1 : 0) | (wanted.tag == any_tag ? 2 : 0);
}

inline Envelope with_wildcards(Envelope envelope, Pattern pattern) {
    return {envelope.context, (pattern & 1) != 0 ? any_source : envelope.source,
            (pattern & 2) != 0 ? any_tag : envelope.tag};
}

template <class Node>
struct Neighbors {
    Node* previous = nullptr;
    Node* next = nullptr;
};

/// Files each Node under its `envelope` with the table's pattern applied, linked through `neighbors[pattern]`.
/// The table is open-addressed and holds only the first node of each queue, which is a ring.
template <class Node>
class KeyedQueues {
public:
    constexpr explicit KeyedQueues(Pattern pattern = exact) : pattern_(pattern) {}

    [[nodiscard]] bool empty() const { return queues_ == 0; }
    [[nodiscard]] Node* front(Envelope key) const { return empty() ? nullptr : fronts_[find(key)]; }

    void push(Node& node) {
        if (2 * queues_ >= mask_) grow();
        Node*& first = fronts_[find(key_of(node))];
        if (first == nullptr) {
            first = &node;
            ring(node) = {&node, &node};
            ++queues_;
            return;
        }
        ring(node) = {ring(*first).previous, first};
        ring(*ring(node).previous).next = ring(*first).previous = &node;
    }

    void erase(Node& node) { erase(node, find(key_of(node))); }

    /// Takes out the front of a queue, if there is one.
    Node* pop(Envelope key) {
        if (empty()) return nullptr;
        const std::size_t place = find(key);
        Node* first = fronts_[place];
        if (first != nullptr) erase(*first, place);
        return first;
    }

    /// Searches the queue that begins with `first` from both ends, because programs work through theirs from either.
    Node* find_if(Node* first, auto wanted) const {
        for (Node *early = first, *late = first; early != nullptr; early = ring(*early).next) {
            late = ring(*late).previous;
            if (wanted(*early)) return early;
            if (wanted(*late)) return late;
            if (late == early || late == ring(*early).next) break;
        }
        return nullptr;
    }

    /// Visits each queue, oldest node first. `visit` must not change this table.
    void for_each(auto visit) const {
        for (Node* first : fronts_) {
            for (Node* node = first; node != nullptr; node = ring(*node).next != first ? ring(*node).next : nullptr)
                visit(*node);
        }
    }

private:
    /// A node with one pair of neighbours is only ever in an exact table, and saying so spares the work of wildcards.
    [[nodiscard]] Pattern pattern() const {
        return std::tuple_size_v<decltype(Node::neighbors)> == 1 ? exact : pattern_;
    }
    [[nodiscard]] Neighbors<Node>& ring(Node& node) const { return node.neighbors[pattern()]; }
    [[nodiscard]] Envelope key_of(const Node& node) const { return with_wildcards(node.envelope, pattern()); }
    [[nodiscard]] std::size_t after(std::size_t place) const { return (place + 1) & mask_; }

    [[nodiscard]] std::size_t home(Envelope key) const {
        const std::uint64_t sender = static_cast<std::uint64_t>(key.source) << 24;
        return ((key.context ^ (sender + static_cast<std::uint32_t>(key.tag))) * 0x9e3779b97f4a7c15) >> shift_;
    }

    /// The place of `key`, or the empty place where it would go.
    [[nodiscard]] std::size_t find(Envelope key) const {
        std::size_t place = home(key);
        while (fronts_[place] != nullptr && key_of(*fronts_[place]) != key) place = after(place);
        return place;
    }

    void erase(Node& node, std::size_t place) {
        const auto [previous, next] = ring(node);
        if (next == &node) {
            vacate(place);
        } else {
            ring(*previous).next = next;
            ring(*next).previous = previous;
            if (fronts_[place] == &node) fronts_[place] = next;
        }
        ring(node) = {};
    }

    /// Moves later entries back, so that no search ends early at the hole.
    void vacate(std::size_t hole) {
        for (std::size_t place = after(hole); fronts_[place] != nullptr; place = after(place)) {
            if (((place - home(key_of(*fronts_[place]))) & mask_) < ((place - hole) & mask_)) continue;
            fronts_[hole] = fronts_[place];
            hole = place;
        }
        fronts_[hole] = nullptr;
        --queues_;
    }

    [[gnu::noinline]] void grow() {
        const std::vector<Node*> old =
            std::exchange(fronts_, std::vector<Node*>(std::max<std::size_t>(2 * fronts_.size(), 64)));
        mask_ = fronts_.size() - 1;
        shift_ = std::countl_zero(mask_);
        for (Node* first : old) {
            if (first != nullptr) fronts_[find(key_of(*first))] = first;
        }
    }

    std::vector<Node*> fronts_;
    std::size_t queues_ = 0;
    std::size_t mask_ = 0;
    int shift_ = 0;
    Pattern pattern_;
};

}  // namespace chorus
