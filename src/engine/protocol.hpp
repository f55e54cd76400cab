// The frames that engines exchange.
//
// A short message is one `eager` frame. A long one is an `offer`; once it is matched, the receiver reads the data
// itself, or `accept`s it for the sender to deliver in chunks. Its `head` may follow the offer at once, so that the
// receiver has something to copy while the answer travels; if nothing has matched yet, that is dropped. Each side
// counts bytes until all are accounted for.
#pragma once

#include <vector>

#include "engine/operation.hpp"

namespace chorus {

enum class FrameKind : std::uint8_t {
    eager,      ///< Envelope; the data. With the sender's token if it wants to hear of the match.
    offer,      ///< Envelope and sender's token; an Offer.
    head,       ///< The start of the data of the sender's last offer.
    accept,     ///< Sender's token; an Acceptance.
    chunk,      ///< Receiver's token and an offset; the data.
    settled,    ///< Sender's token and how many bytes the receiver has taken, or does not want.
    cancel,     ///< Envelope and sender's token.
    cancelled,  ///< Sender's token.
    throttle,   ///< Whether to stop sending data that has not been asked for.
    note,       ///< Envelope of the next message; what `mpiexec --check` needs to know about it.

    advance_pointer,  ///< A shared file pointer's token, how far to move it, and the asker's token.
    pointer_was,      ///< The asker's token and the position before.

    // One-sided communication; rma/frames.hpp has their contents.
    put,
    command,
    answer,
    refusal,
    posted,
    completed,
};

/// Names an operation in frames. Never zero.
using Token = std::uint32_t;

struct Offer {
    Count size;
    Aint address;  ///< Zero unless the data is contiguous.
    Count head;    ///< How much of it follows unasked.
};

struct Acceptance {
    Count offset;
    Count size;
    Count receiver;  ///< Its token.
};

inline Frame frame(FrameKind kind, Token token, Count amount = 0) {
    return {static_cast<std::uint8_t>(kind), token, static_cast<std::uint64_t>(amount)};
}

inline Frame frame(FrameKind kind, Token token, Envelope envelope) {
    const std::uint64_t source_and_tag =
        static_cast<std::uint64_t>(envelope.tag) << 32 | static_cast<std::uint32_t>(envelope.source);
    return {static_cast<std::uint8_t>(kind), token, envelope.context, source_and_tag};
}

inline Count amount_in(const Frame& frame) { return static_cast<Count>(frame.first); }
inline Envelope envelope_in(const Frame& frame) {
    return {frame.first, static_cast<Rank>(frame.second), static_cast<int>(frame.second >> 32)};
}

/// The part of `whole` that a peer has named.
inline Buffer named_part(const Buffer& whole, Count offset, Count size) {
    if (offset < 0 || size < 0 || size > whole.size() - offset)
        fail(Err::other, "a frame names {} bytes at {} in a message of {}", size, offset, whole.size());
    return whole.slice(offset, size);
}

/// Says what to do with frames of a kind. A handler may send, but must not wait.
void on_frame(FrameKind kind, Deliver handler);

/// Lets frames of a kind carry bulk data, and says where that belongs, as Recipient::place_for does.
void on_bulk(FrameKind kind, std::byte* (*place_for)(const Arrival& bulk));

/// The operations that peers know by token.
template <class T>
class Tokens {
public:
    /// The token that issue() will return. After this, that cannot fail.
    Token next() {
        if (vacant_.empty()) {
            operations_.push_back(nullptr);
            vacant_.push_back(operations_.size());
        }
        return vacant_.back();
    }

    Token issue(T& operation) {
        const Token token = next();
        vacant_.pop_back();
        operations_[token - 1] = &operation;
        return token;
    }

    void retire(Token token) {
        operations_[token - 1] = nullptr;
        vacant_.push_back(token);
    }

    /// The token comes from a peer.
    T& operator[](Token token) const {
        if (token - 1 >= operations_.size() || operations_[token - 1] == nullptr)
            fail(Err::other, "a frame names operation {}, which is not under way", token);
        return *operations_[token - 1];
    }

    [[nodiscard]] std::vector<const T*> all() const {
        std::vector<const T*> under_way(operations_.begin(), operations_.end());
        std::erase(under_way, nullptr);
        return under_way;
    }

private:
    std::vector<T*> operations_;
    std::vector<Token> vacant_;
};

}  // namespace chorus
