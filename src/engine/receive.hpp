// The receiver's side of a message.
#pragma once

#include "engine/peer.hpp"
#include "engine/unexpected.hpp"

namespace chorus {

class Receive final : public Operation, public Pooled {
public:
    /// A message of fewer than `least` bytes is received, but is an error.
    Receive(Envelope wanted, const Buffer& buffer, Count least = 0)
        : envelope(wanted), buffer_(buffer), least_(least) {}

    void start();

    /// Receives a message that has been matched already.
    void accept(const Message& message);

    /// Succeeds if nothing has matched yet.
    void cancel();

    [[nodiscard]] bool awaits_match() const { return neighbors[exact].next != nullptr; }

    static std::vector<const Receive*> all_posted();

    /// Where the data of a `chunk` frame belongs.
    static Buffer place_for(const Arrival& chunk);

    /// Reads the parameters and registers the frame handlers.
    static void set_up();

    // For the table of posted receives.
    const Envelope envelope;
    std::array<Neighbors<Receive>, 1> neighbors;
    std::uint64_t sequence = 0;

private:
    static void on_eager(const Arrival& arrival);
    void accept_or_post();
    void fetch(const Message& offer);
    void arrived(Count bytes);

    Buffer buffer_;
    Count least_;
    Count missing_ = 0;
    Token token_ = 0;
};

}  // namespace chorus
