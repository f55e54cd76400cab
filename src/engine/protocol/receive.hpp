// The receiver's side of a message.
#pragma once

#include "engine/worker.hpp"

namespace chorus {

/// What a receive asks of its message's size. One that is too short is received, but may be an error.
enum class Fit : std::uint8_t {
    up_to,
    exact,
    exact_in_step,  ///< Of a collective, among some of its ranks.
};

/// For an error's text. The program knows nothing of the numbers that ranks have in a step.
std::string name_of_sender(const Job& job, Rank source, PeerId from, bool in_step);

class Receive final : public Operation, public Pooled {
public:
    enum class State : std::uint8_t {
        idle,           ///< Not started, or done; or aborted, while the link has yet to let go of the buffer.
        posted,         ///< No message has matched it.
        awaiting_data,  ///< It has sent a CTS, its link is reading the data, or pieces are coming unasked.
    };

    Receive(Worker& worker, Envelope wanted, const Buffer& buffer, Fit fit = Fit::up_to)
        : envelope(wanted), fit_(fit), worker_(worker), buffer_(buffer) {}

    ~Receive() override {
        if (interrupted()) [[unlikely]]
            cancel();
    }

    void start() {
        reset();
        if (!worker_.unexpected.empty() || worker_.failures.any()) return accept_or_post();
        worker_.posted.post(*this);
    }

    /// Receives a message that has been matched already.
    void accept(const Message& message);

    /// Succeeds if nothing has matched yet.
    void cancel();

    /// Aborts it if its sender has died, or its communicator has been revoked. One from any source cannot tell who its
    /// sender is, so any death that the program has not acknowledged counts. If it is `resumable`, it is then only
    /// interrupted: it stays posted, and goes on if it is matched, or after the acknowledgement.
    void review();

    [[nodiscard]] bool awaits_match() const { return neighbors[exact].next != nullptr; }
    [[nodiscard]] State state() const {
        if (awaits_match()) return State::posted;
        return token_ != 0 ? State::awaiting_data : State::idle;
    }

    static void on_eager(Worker& worker, const Arrival& arrival);
    static void on_rts(Worker& worker, const Arrival& arrival);
    static void on_head(Worker& worker, const Arrival& arrival);
    static void on_rest(Worker& worker, const Arrival& arrival);
    static void on_chunk(Worker& worker, const Arrival& arrival);
    static void on_aborted(Worker& worker, const Arrival& arrival);

    /// For a rank with nothing to do. A sender that was in MPI when it was asked for chunks may have left since, and
    /// may even wait for the receiver by other means. This reads the rest by CMA, and says whether a receive has ended.
    static bool do_without_senders(Worker& worker) {
        return worker.any_with_sides([](Worker& each) { return each.readable_receives > 0 && look_at_senders(each); });
    }

    /// For the start of an eager message of `size` bytes that comes in pieces. Gives the header of the first.
    static Frame begin_pieces(Worker& worker, const Arrival& start, Count size);

    /// Where a chunk or such a piece belongs. Empty if its receive has been aborted.
    static Buffer place_of(Worker& worker, const Arrival& part);

    // For the table of posted receives.
    const Envelope envelope;
    std::array<Neighbors<Receive>, 1> neighbors;
    union {
        std::uint64_t sequence = 0;
        Count missing;  ///< Once it has left that table. Every byte counts where thousands are posted.
    };

    bool resumable = false;

private:
    [[nodiscard]] bool fits(Count size) const {
        return size == buffer_.size() || (size < buffer_.size() && fit_ == Fit::up_to);
    }
    void accept_or_post();
    void fetch(const Message& rts);
    void await_data(PeerId sender);
    static bool look_at_senders(Worker& worker);
    bool read_the_rest();
    void forget_address();
    void take_chunk(Count offset, const Arrival& chunk);
    void arrived(Count bytes);
    Token leave_rendezvous();
    void stop() override;

    Fit fit_;
    Token token_ = 0;
    Worker& worker_;
    Buffer buffer_;

    PeerId sender_;  ///< Set only while it awaits data, which spares short messages the store.
};

}  // namespace chorus
