// Messages that arrive before their receive is posted, and the budget that bounds their memory.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "engine/match/matching.hpp"
#include "engine/protocol/frames.hpp"
#include "process/pooled.hpp"
#include "transport/shm/bounce_buffers.hpp"

namespace chorus {

class Worker;
class UnexpectedStore;

/// A piece of a message that has been left in its bounce buffer, which saves a copy.
struct BorrowedPiece : Pooled {
    BounceBuffers::Parcel parcel;
    const std::byte* data;
    Count offset;
    Count size;
    BorrowedPiece* earlier;
};

/// What the first frame of a message tells. Either the data comes with it, or it is still with the sender.
struct Message {
    Envelope envelope;
    Count size;
    const std::byte* data;  ///< In a rendezvous, this is an address in the sender, or null; or else an IpcOffer.
    PeerId from;
    Token token;  ///< Zero if the sender does not wait for an answer.
    bool rendezvous = false;
    bool has_offer = false;
    std::uint32_t revocations = 0;
    std::uint64_t key = RemoteMemory::no_key;
    BorrowedPiece* borrowed = nullptr;  ///< The last of the pieces that are missing at `data`.

    static Message in(const Arrival& arrival) {
        Message message{envelope_in(arrival.frame), arrival.size, arrival.payload, arrival.from, arrival.frame.token};
        if (is(arrival, MessageFrame::eager)) return message;
        const bool has_offer = arrival.size == sizeof(RtsWithOffer);
        const Rts rts = has_offer ? load<Rts>(arrival.payload) : payload_of<Rts>(arrival);
        if (rts.size < 0) refuse_frame(arrival);
        const std::byte* data = has_offer ? arrival.payload + offsetof(RtsWithOffer, offer)
                                          : displace(nullptr, static_cast<Aint>(rts.data.address));
        return {message.envelope, rts.size, data,      message.from,
                message.token,    true,     has_offer, static_cast<std::uint32_t>(rts.revocations),
                rts.data.key};
    }

    /// How many bytes at `data` have come with the frame.
    [[nodiscard]] Count carried() const { return !rendezvous ? size : has_offer ? Count{sizeof(IpcOffer)} : 0; }

    /// Copies as much of an eager message as fits `place`.
    void unpack_into(Buffer place) const {
        for (const BorrowedPiece* piece = borrowed; piece != nullptr; piece = piece->earlier) {
            const Count end = piece->offset + piece->size;
            place.after(end).unpack(data + end);
            place.slice(piece->offset, piece->size).unpack(piece->data);
            place = place.first(piece->offset);
        }
        place.unpack(data);
    }

    [[nodiscard]] Status status() const { return {.source = envelope.source, .tag = envelope.tag, .bytes = size}; }
};

/// A message that has been kept, with its data after it.
struct Unexpected : Message {
    struct Discard {
        void operator()(Unexpected* message) const;
        UnexpectedStore* store;
    };
    using Owned = std::unique_ptr<Unexpected, Discard>;

    std::array<Neighbors<Unexpected>, pattern_count> neighbors;
};

/// Past its limit, each sender of further data is asked to use the rendezvous until room has been made.
class UnexpectedStore : Pinned {
public:
    explicit UnexpectedStore(Worker& worker) : worker_(worker) {}
    ~UnexpectedStore();

    void keep(const Message& message);

    /// For an eager message that comes in pieces: room for its data, which no search finds before it is kept.
    void begin_arrival(const Message& message);
    [[nodiscard]] Buffer room_for_arrival(PeerId from) const;  ///< Empty if it has begun none.
    bool add_to_arrival(const Arrival& piece, Count offset);   ///< Says whether that was the last.
    Unexpected::Owned end_arrival(PeerId from);
    void keep(Unexpected::Owned message);

    [[nodiscard]] bool empty() const { return messages_.empty(); }
    [[nodiscard]] bool past_limit() const { return !throttled_.empty(); }
    void for_each(auto visit) const { messages_.for_each(visit); }

    /// The oldest that matches, or null. Taking it hides it from every later search.
    const Unexpected* peek(Envelope wanted) { return messages_.find(wanted); }
    Unexpected::Owned take(Envelope wanted) {
        Unexpected* message = messages_.find(wanted);
        if (message != nullptr) messages_.remove(*message);
        return {message, {this}};
    }

    void drop_if(const std::function<bool(const Message&)>& unwanted);

    /// Acts on a `cancel` frame.
    void cancel(const Arrival& arrival);

private:
    friend Unexpected::Discard;

    Unexpected::Owned make_room(const Message& message);
    void fill(Unexpected& message, Count offset, const std::byte* data, Count size);
    void release(Unexpected* message);
    void spend(Count bytes, PeerId sender);
    void refund(Count bytes);

    UnexpectedMessages<Unexpected> messages_;
    std::unordered_map<PeerId, Unexpected::Owned> arriving_;
    Worker& worker_;
    Count used_ = 0;
    std::vector<PeerId> throttled_;
};

}  // namespace chorus
