// MPI's matching rules, in constant time at any depth: the receives that wait for messages, and the reverse.
#pragma once

#include <array>

#include "engine/match/keyed_queues.hpp"

namespace chorus {

/// Receives are filed under their own envelopes, wildcards and all. A message looks under each pattern that is in use,
/// and takes the receive that was posted first. A Node has an `envelope`, one `neighbors` and a `sequence`.
template <class Node>
class PostedReceives {
public:
    void post(Node& receive) {
        receive.sequence = posted_ever_++;
        queues_.push(receive);
        count(receive, +1);
    }

    void withdraw(Node& receive) {
        queues_.erase(receive);
        count(receive, -1);
    }

    Node* take_match(Envelope message) { return with_wildcards_ == 0 ? queues_.pop(message) : take_oldest(message); }

    [[nodiscard]] Node* find_match(Envelope message) const {
        Node* oldest = nullptr;
        for (Pattern pattern = 0; pattern < pattern_count; ++pattern) {
            Node* candidate = queues_.front(with_wildcards(message, pattern));
            if (candidate != nullptr && (oldest == nullptr || candidate->sequence < oldest->sequence))
                oldest = candidate;
        }
        return oldest;
    }

    [[nodiscard]] bool empty() const { return queues_.empty(); }
    void for_each(auto visit) const { queues_.for_each(visit); }

private:
    [[gnu::noinline, gnu::flatten]] Node* take_oldest(Envelope message) {
        Node* oldest = find_match(message);
        if (oldest != nullptr) withdraw(*oldest);
        return oldest;
    }

    void count(const Node& receive, int change) {
        if (pattern_of(receive.envelope) != exact) with_wildcards_ += change;
    }

    KeyedQueues<Node> queues_;
    std::uint64_t posted_ever_ = 0;
    Count with_wildcards_ = 0;
};

/// Messages are filed once for each pattern, so a receive looks in one place. Only the table with one queue a context
/// is always kept; it gives the order of arrival from which another is built when a receive first needs it.
template <class Node>
class UnexpectedMessages {
public:
    void add(Node& message) {
        for_tables_in_use([&](KeyedQueues<Node>& table) { table.push(message); });
    }

    void remove(Node& message) {
        for_tables_in_use([&](KeyedQueues<Node>& table) { table.erase(message); });
    }

    /// The oldest message that matches.
    Node* find(Envelope wanted) { return empty() ? nullptr : find_among_some(wanted); }
    [[nodiscard]] bool empty() const { return tables_[all_wild].empty(); }

    /// Any message that matches and is `chosen`.
    Node* find_if(Envelope wanted, auto chosen) { return tables_[pattern_of(wanted)].find_if(find(wanted), chosen); }

    void for_each(auto visit) const { tables_[all_wild].for_each(visit); }

private:
    Node* find_among_some(Envelope wanted) {
        const Pattern pattern = pattern_of(wanted);
        if (!std::exchange(in_use_[pattern], true)) {
            tables_[all_wild].for_each([&](Node& message) { tables_[pattern].push(message); });
        }
        return tables_[pattern].front(wanted);
    }

    void for_tables_in_use(auto change) {
        for (Pattern pattern = 0; pattern < pattern_count; ++pattern) {
            if (in_use_[pattern]) change(tables_[pattern]);
        }
    }

    using Table = KeyedQueues<Node>;
    std::array<Table, pattern_count> tables_{Table(0), Table(1), Table(2), Table(3)};
    std::array<bool, pattern_count> in_use_{false, false, false, true};
};

}  // namespace chorus
