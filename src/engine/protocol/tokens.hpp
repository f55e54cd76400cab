// The operations that peers know by token.
#pragma once

#include <variant>
#include <vector>

#include "engine/service.hpp"

namespace chorus {

/// A token is an index and a generation. An operation that ends normally has had all its frames, so its token is used
/// again as it is. One that is aborted may get more, so its token is never used again. A Note is kept with each.
template <class T, class Note = std::monostate>
class Tokens {
public:
    /// The token that issue() will return. After this, neither that nor retiring it can fail.
    Token next() {
        if (vacant_.empty()) add_entry();
        return vacant_.back();
    }

    Token issue(T& operation) {
        const Token token = next();
        vacant_.pop_back();
        entries_[index_of(token)].operation = &operation;
        return token;
    }

    void retire(Token token) {
        entries_[index_of(token)].operation = nullptr;
        entries_[index_of(token)].orphaned = false;
        vacant_.push_back(token);
    }

    /// For an operation that has ended ahead of its frames. Its token is retired when they have come.
    void orphan(Token token) {
        entries_[index_of(token)].operation = nullptr;
        entries_[index_of(token)].orphaned = true;
    }
    [[nodiscard]] bool is_orphaned(Token token) const {
        const Entry& entry = entries_[index_of(token)];
        return entry.orphaned && token >> index_bits == entry.generation;
    }

    Note& note(Token token) { return entries_[index_of(token)].note; }

    /// For an operation that has been aborted.
    void revoke(Token token) {
        Entry& entry = entries_[index_of(token)];
        entry.operation = nullptr;
        if (++entry.generation < generations) vacant_.push_back(token + most + 1);
    }

    /// The token comes from a peer. Null if it has been revoked or orphaned; fails if it makes no sense.
    [[nodiscard]] T* find(Token token) const {
        if (index_of(token) < entries_.size()) {
            const Entry& entry = entries_[index_of(token)];
            if (token >> index_bits < entry.generation || is_orphaned(token)) return nullptr;
            if (token >> index_bits == entry.generation && entry.operation != nullptr) return entry.operation;
        }
        fail(Err::other, "a frame names operation {}, which is not under way", token);
    }

    [[nodiscard]] std::vector<T*> all() const {
        std::vector<T*> under_way;
        for (const Entry& entry : entries_) {
            if (entry.operation != nullptr) under_way.push_back(entry.operation);
        }
        return under_way;
    }

private:
    static constexpr int index_bits = 24;
    static constexpr Token most = (1U << index_bits) - 1;
    static constexpr Token generations = 1U << (32 - index_bits);

    struct Entry {
        T* operation = nullptr;
        Token generation = 0;
        bool orphaned = false;
        [[no_unique_address]] Note note{};
    };

    static Token index_of(Token token) { return (token & most) - 1; }

    [[gnu::noinline]] void add_entry() {
        if (entries_.size() == most) fail(Err::no_mem, "{} transfers are under way, which is the limit", most);
        if (vacant_.capacity() <= entries_.size()) vacant_.reserve(2 * entries_.size() + 16);
        entries_.emplace_back();
        vacant_.push_back(entries_.size());
    }

    std::vector<Entry> entries_;
    std::vector<Token> vacant_;
};

}  // namespace chorus
