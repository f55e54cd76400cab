// The frames of one-sided communication. Each stands alone, so a target keeps nothing for an access under way, and
// knows no derived datatypes. Addresses count from the start of the target's memory, or from zero in a dynamic window.
//
//   kind        token            first     second   payload
//   put         whom to answer   address   window   the data
//   command     whom to answer   address   window   a Command, its stretches, and its operand
//   answer      the command's                       the data, if any
//   refusal     the command's    address   window   how many bytes are refused
//   posted      sender's rank              window
//   completed                              window
//   key         sender's rank    address   window   the size and the key of the region that begins there
//   recall      sender's rank    address   window
//   returned                               window
#pragma once

#include "engine/endpoint.hpp"
#include "rma/update.hpp"

namespace chorus::rma {

enum class WindowFrame : std::uint8_t {
    put = first_frame_of(ServiceId::windows),
    command,
    answer,
    refusal,
    posted,
    completed,
    key,  ///< This and the next two are for Attachments.
    recall,
    returned,
    tallied_put,  ///< These two are like `put` and `command`, but count in Window::tally.
    tallied_command,
};

enum class Action : std::uint8_t {
    put,  ///< Has a frame of its own. This and `get` are for one stretch of the window, of any length.
    get,
    update,            ///< Answered, if at all, with the old values.
    confirmed_update,  ///< Only in a frame. Answered with no data.
    probe,     ///< Answered if the place is in the window. That also shows that all earlier frames have been served.
    describe,  ///< Answered with the target's Extent.
    tell_key,  ///< Answered with the RemoteMemory by which cards reach the window, if they can.
    lock_shared,
    lock_exclusive,
    lock_unqueued,
    unlock_shared,
    unlock_exclusive,
    unlock_unqueued,
    review,  ///< The sender has released the target's epoch lock itself, and has seen that it has applicants.
};

inline bool asks_for_lock(Action action) { return action >= Action::lock_shared && action <= Action::lock_unqueued; }

inline Action unlock_for(Action lock) {
    if (lock == Action::lock_unqueued) return Action::unlock_unqueued;
    return lock == Action::lock_exclusive ? Action::unlock_exclusive : Action::unlock_shared;
}

/// Short enough to share a cache line with the frame and an operand of 16 bytes.
struct Command {
    Count size;  ///< Of the place, in packed bytes.
    Update::Name update;
    std::uint8_t stretches;  ///< If zero, the place begins at the frame's address.
    Action action;
};

inline constexpr std::size_t most_stretches = 255;

static_assert(sizeof(Command) == 16);

inline Frame window_frame(WindowFrame kind, Context window, Token token = 0, Aint address = 0) {
    return {static_cast<std::uint8_t>(kind), token, static_cast<std::uint64_t>(address), window};
}

/// Data of any length on its way, in frames whose `first` advances with it.
class Flow {
public:
    Flow(const Frame& frame, const Buffer& data) : frame_(frame), rest_(data) {}

    /// As Outgoing::emit. Nothing follows bulk data until the link has done with it, because it might overtake that.
    bool emit(Endpoint& to) {
        while (!(link_has_piece_ && to.link->holds_payload())) {
            if (rest_.empty()) return true;
            const Count longest = rest_.contiguous() ? longest_bulk_payload : longest_whole_payload;
            const Buffer piece = rest_.first(to.link->takes_long_payloads ? longest : max_payload);
            link_has_piece_ = false;
            if (piece.size() <= 4 * KiB && !piece.on_device()) {  // Short frames that are copied can share packets.
                if (!to.put(frame_, piece)) break;
            } else {
                const Link::ZeroCopy result = to.put_zero_copy(frame_, piece);
                if (result == Link::ZeroCopy::refused) break;
                link_has_piece_ = result == Link::ZeroCopy::under_way;
            }
            frame_.first += piece.size();
            rest_ = rest_.after(piece.size());
            to.advanced = true;
        }
        return false;
    }

private:
    Frame frame_;
    Buffer rest_;
    bool link_has_piece_ = false;
};

}  // namespace chorus::rma
