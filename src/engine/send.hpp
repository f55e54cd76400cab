// The sender's side of a message.
#pragma once

#include "engine/events.hpp"
#include "engine/peer.hpp"

namespace chorus {

class Send final : public Operation, Outgoing, public Pooled {
public:
    /// A synchronous send completes only once it is matched.
    Send(Peer& to, Envelope envelope, const Buffer& data, bool synchronous = false)
        : to_(to), envelope_(envelope), data_(data), synchronous_(synchronous) {}

    /// The fast path: sends a short message outright, with no operation, if it can go now.
    static bool at_once(Peer& to, Envelope envelope, const Buffer& data) {
        if (--sends_until_listening < 0 || on_event != nullptr) [[unlikely]] {
            return false;
        }
        return goes_eagerly(to, data) && to.try_send(frame(FrameKind::eager, 0, envelope), data);
    }

    void start();

    /// Succeeds if the message has not left, or if it waits for a match that has not happened.
    void cancel();

    /// While one lives, receivers can tell that this process is at hand to deliver what it has offered. A call that
    /// will wait makes one before it sends, or a quick receiver would find nobody there.
    class Attendance : chorus::Pinned {
    public:
        Attendance() {
            if (attendants++ == 0 && bytes_on_offer > 0) show_attendance();
        }
        ~Attendance() {
            if (--attendants == 0 && shown_at_hand) show_attendance();
        }
    };

    [[nodiscard]] PeerId destination() const { return to_.id; }
    [[nodiscard]] Envelope envelope() const { return envelope_; }
    [[nodiscard]] Count size() const { return data_.size(); }

    /// Those that wait to hear from their receivers.
    static std::vector<const Send*> all_on_offer();
    static Count total_on_offer() { return bytes_on_offer; }

    /// Reads the parameters and registers the frame handlers.
    static void set_up();

private:
    class Stream;

    static bool goes_eagerly(const Peer& to, const Buffer& data) { return data.size() <= eager_limit && !to.throttled; }

    static void show_attendance();

    bool emit(Peer& peer) override;
    bool emit_first_frame(Peer& peer);
    void emitted() override;
    void deliver(const Acceptance& range);
    void settle(Count bytes);

    static inline Count eager_limit = 0;
    static inline Count network_eager_limit = 0;
    static inline int sends_until_listening = 0;
    static inline Count bytes_on_offer = 0;
    static inline int attendants = 0;
    static inline bool shown_at_hand = false;

    Peer& to_;
    Envelope envelope_;
    Buffer data_;
    Count unsettled_ = 0;  ///< Bytes, or one for none; and one more until the offer and its head have left.
    Count unsent_head_ = 0;
    Token token_ = 0;
    bool synchronous_;
    bool on_loan_ = false;  ///< The link has taken the message, and is still sending from its buffer.
};

}  // namespace chorus
