// The sender's side of a message.
#pragma once

#include "datatype/device_staging.hpp"
#include "engine/worker.hpp"

namespace chorus {

class Send final : public Operation, Outgoing, public Pooled {
public:
    enum class State : std::uint8_t {
        idle,            ///< Not started, or done.
        queued,          ///< Nothing has left yet.
        zero_copy,       ///< The link has taken the eager frame, and is still sending from the buffer.
        awaiting_match,  ///< Until a CTS or a FIN comes.
        streaming,       ///< Chunks are leaving, or the data of an eager message that the link pushes.
        aborting,        ///< The link, or a peer that may read the buffer, has yet to let go of it.
    };

    /// A synchronous send completes only once it is matched.
    Send(Endpoint& to, Envelope envelope, const Buffer& data, bool synchronous = false)
        : to_(to), envelope_(envelope), data_(data), synchronous_(synchronous) {}

    /// The fast path: sends a short message outright, with no operation, if it can go now.
    static bool at_once(Endpoint& to, Envelope envelope, const Buffer& data) {
        if (--to.sends_until_poll < 0 || to.worker.observers.events != nullptr) [[unlikely]] {
            return false;
        }
        return data.size() <= to.eager_limit && to.try_send(frame(MessageFrame::eager, 0, envelope), data);
    }

    void start();

    /// Succeeds if the message has not left, or if it waits for a match that has not happened.
    void cancel();

    /// Aborts it if its receiver has died, or its communicator has been revoked. Says whether it has.
    bool review();

    [[nodiscard]] State state() const { return done() ? State::idle : state_; }
    [[nodiscard]] Endpoint& destination() const { return to_; }
    [[nodiscard]] Envelope envelope() const { return envelope_; }
    [[nodiscard]] Count size() const { return data_.size(); }

    void let_go_of_link() override { registration_.reset(); }

    static void on_cts(Worker& worker, const Arrival& arrival);
    static void on_enough(Worker& worker, const Arrival& arrival);

    /// For a FIN, or a confirmed cancellation.
    static void on_end(Worker& worker, const Arrival& arrival, bool cancelled);

private:
    bool emit(Endpoint& to) override;
    [[nodiscard]] bool may_be_long_and_eager(Count limit) const;
    bool send_in_pieces();
    [[nodiscard]] bool fits_eager_frame() const;
    [[nodiscard]] bool is_pushed() const;
    void count_rendezvous(int step);
    bool emit_first_frame(bool may_be_eager = true);
    bool put_rts(Token token);
    RemoteMemory offer_data();
    bool emit_chunks();
    void emitted() override;
    Send* as_send() override { return this; }
    void stop() override;
    void complete();

    Endpoint& to_;
    Envelope envelope_;
    Buffer data_;
    Count next_ = 0;  ///< The range that is left to send as chunks.
    Count end_ = 0;
    std::unique_ptr<Registration> registration_;
    std::unique_ptr<DeviceReader> reader_;  ///< While chunks of a device's data are leaving, if there is one to spare.
    Token token_ = 0;
    Token receiver_ = 0;
    State state_ = State::idle;
    bool synchronous_;
    bool link_has_chunk_ = false;
    bool cancel_queued_ = false;  ///< A send that is ahead of that frame must not get this one's token.
};

/// While one lives, receivers can tell that this rank is making progress, and so will answer a CTS at once. A call that
/// will wait makes one before it sends, or a quick receiver would find nobody there.
class InProgress : Pinned {
public:
    explicit InProgress(Worker& worker) : worker_(worker) {
        if (worker.calls_in_progress++ == 0 && worker.bytes_in_rendezvous > 0) show(worker);
    }
    ~InProgress() {
        if (--worker_.calls_in_progress == 0 && worker_.shown_in_progress) show(worker_);
    }

    static void show(Worker& worker);

private:
    Worker& worker_;
};

}  // namespace chorus
