// The protocols of messages, frame by frame. Rank 0 sends, and rank 1 receives.
#include <deque>

#include "support.hpp"

namespace chorus::simulation {

namespace {

using enum MessageFrame;

class Protocols : public testing::Test {
protected:
    using Frames = std::vector<MessageFrame>;

    void begin(simulation::Setup setup = {}) {
        setup.seed = one_seed();
        stage.emplace(std::move(setup));
        stage->hold_frames(true);
    }

    Send& send(Count bytes, bool synchronous = false) {
        sent.push_back(pattern(bytes, static_cast<int>(sent.size())));
        stage->on(0, [&](Comm& world) {
            sends_.emplace_back(world.endpoint_at(1), envelope_from(world, 0), bytes_of_all(sent.back()), synchronous)
                .start();
        });
        return sends_.back();
    }

    Receive& receive(Count bytes) {
        received.emplace_back(bytes / 8);
        stage->on(1, [&](Comm& world) {
            receives_.emplace_back(world.worker, envelope_from(world, 0), bytes_of_all(received.back())).start();
        });
        return receives_.back();
    }

    Frames from(Rank rank) {
        Frames kinds;
        for (const Packet* packet : stage->held(rank, 1 - rank))
            kinds.push_back(static_cast<MessageFrame>(packet->frame.kind));
        return kinds;
    }

    /// Delivers the next frame from `rank`, which must be of this kind. Both ranks then poll.
    void deliver(Rank rank, MessageFrame kind) {
        ASSERT_FALSE(from(rank).empty());
        ASSERT_EQ(from(rank).front(), kind);
        stage->release(rank, 1 - rank);
        stage->poll(1 - rank);
        stage->poll(rank);
    }

    void deliver_chunks() {
        while (!from(0).empty()) deliver(0, chunk);
    }

    void TearDown() override {
        EXPECT_EQ(from(0), Frames{});
        EXPECT_EQ(from(1), Frames{});
        for (const Send& each : sends_) EXPECT_TRUE(each.done());
        for (const Receive& each : receives_) EXPECT_TRUE(each.done());
    }

    std::optional<Stage> stage;
    std::deque<Words> sent;
    std::deque<Words> received;

private:
    std::deque<Send> sends_;
    std::deque<Receive> receives_;
};

TEST_F(Protocols, AnEagerMessageIsOneFrame) {
    begin();
    const Receive& in = receive(64);
    EXPECT_TRUE(send(64).done());
    EXPECT_EQ(in.state(), Receive::State::posted);
    deliver(0, eager);
    EXPECT_EQ(in.status.bytes, 64);
    EXPECT_EQ(received, sent);
}

TEST_F(Protocols, UnexpectedMessagesAreKeptInOrder) {
    begin();
    send(64);
    send(64);
    deliver(0, eager);
    deliver(0, eager);
    EXPECT_FALSE(stage->rank(1).worker->unexpected.empty());
    EXPECT_TRUE(receive(64).done());
    EXPECT_TRUE(receive(64).done());
    EXPECT_EQ(received, sent);
}

TEST_F(Protocols, ASynchronousSendWaitsForTheFin) {
    begin();
    const Send& out = send(64, true);
    deliver(0, eager);
    EXPECT_EQ(from(1), Frames{});
    receive(64);
    EXPECT_EQ(out.state(), Send::State::awaiting_match);
    deliver(1, fin);
    EXPECT_EQ(received, sent);
}

TEST_F(Protocols, ARendezvousPassesThroughEveryState) {
    begin({.window = 1});
    send(8);
    const Send& out = send(64 * KiB);
    receive(8);
    const Receive& in = receive(64 * KiB);
    EXPECT_EQ(out.state(), Send::State::queued);
    deliver(0, eager);
    deliver(0, rts);
    EXPECT_EQ(out.state(), Send::State::awaiting_match);
    EXPECT_EQ(in.state(), Receive::State::awaiting_data);
    deliver(1, cts);
    EXPECT_EQ(out.state(), Send::State::streaming);
    for (int chunks = 0; chunks < 4; ++chunks) deliver(0, chunk);
    EXPECT_EQ(received, sent);
}

TEST_F(Protocols, AMessageInPiecesNeedsNothingFromItsReceiver) {
    begin();
    const Receive& in = receive(48 * KiB);
    EXPECT_TRUE(send(48 * KiB).done());
    deliver(0, head);
    EXPECT_EQ(in.state(), Receive::State::awaiting_data);
    deliver(0, rest);
    deliver(0, rest);
    EXPECT_EQ(received, sent);
}

TEST_F(Protocols, AReceiveThatIsPostedBetweenThePiecesGetsThemAtTheEnd) {
    begin();
    send(32 * KiB);
    deliver(0, head);
    const Receive& in = receive(32 * KiB);
    EXPECT_EQ(in.state(), Receive::State::posted);
    deliver(0, rest);
    EXPECT_EQ(received, sent);
}

TEST_F(Protocols, PiecesThatFindNoRoomAreCopiedAndKeepTheirOrder) {
    begin({.window = 1});
    EXPECT_TRUE(send(48 * KiB).done());
    const Words first = std::exchange(sent.back(), Words(sent.back().size()));
    send(8);
    for (const MessageFrame kind : {head, rest, rest, eager}) deliver(0, kind);
    EXPECT_TRUE(receive(48 * KiB).done());
    EXPECT_TRUE(receive(8).done());
    EXPECT_EQ(received, (std::deque{first, sent.back()}));
}

// They take all the sender's bounce buffers and then the ring, so one message has pieces in both. In the second round,
// the buffers that have been handed back are filled again.
TEST_F(Protocols, UnexpectedPiecesAreRightWhereverTheyHaveWaited) {
    begin();
    constexpr std::array sizes{12 * KiB, 100 * KiB, 100 * KiB, 200 * KiB, 40 * KiB};
    for (const Count cut : {Count{0}, 9 * KiB}) {
        for (const Count size : sizes) {
            EXPECT_TRUE(send(size).done());
            while (!from(0).empty()) deliver(0, from(0).front());
        }
        for (const Count size : sizes) {
            EXPECT_EQ(class_of(receive(size - cut).status.error), cut == 0 ? Err::success : Err::truncate);
            sent[received.size() - 1].resize(received.back().size());
        }
        EXPECT_EQ(received, sent);
    }
}

TEST_F(Protocols, AMessageIsNotSentInPiecesIfTheInboxCouldNotHoldIt) {
    begin({.parameters = {{"inbox_slots", "8"}}});
    receive(120 * KiB);
    EXPECT_FALSE(send(120 * KiB).done());
    deliver(0, rts);
    deliver(1, cts);
    deliver_chunks();
    EXPECT_EQ(received, sent);
}

TEST_F(Protocols, AReceiverReadsByCmaWhileTheSenderIsAway) {
    begin();
    const Receive& in = receive(MiB);
    const Send& out = send(MiB);
    deliver(0, rts);
    EXPECT_TRUE(in.done());
    EXPECT_GE(stage->rank(1).copied_by_cma.bytes, MiB);
    EXPECT_FALSE(out.done());
    deliver(1, fin);
    EXPECT_EQ(received, sent);
}

TEST_F(Protocols, ChunksTakeOverIfCmaFails) {
    begin({.faults = {.cma_failure = 1}});
    receive(MiB);
    send(MiB);
    deliver(0, rts);
    EXPECT_GT(stage->rank(1).copied_by_cma.frames, 0);
    deliver(1, cts);
    deliver_chunks();
    EXPECT_EQ(received, sent);
}

TEST_F(Protocols, AZeroCopySendIsDoneOnlyWhenTheNetworkLetsGo) {
    begin({Shape::even(2, 1)});
    receive(48 * KiB);
    EXPECT_EQ(send(48 * KiB).state(), Send::State::zero_copy);
    deliver(0, eager);
    EXPECT_EQ(received, sent);
}

TEST_F(Protocols, BulkDataIsOneFrameThatArrivesInPieces) {
    begin({Shape::even(2, 1)});
    receive(MiB);
    const Send& out = send(MiB);
    deliver(0, rts);
    deliver(1, cts);
    EXPECT_EQ(stage->rank(0).sent_on_network.frames, 2);
    deliver(0, chunk);
    EXPECT_EQ(out.state(), Send::State::streaming);
    deliver_chunks();
    EXPECT_EQ(received, sent);
}

TEST_F(Protocols, RmaReadsStartAfterOneTripAndOverlap) {
    begin({.shape = Shape::even(2, 1), .rma_reads = true});
    for (int i = 0; i < 2; ++i) receive(MiB);
    const Send& first = send(MiB);
    send(MiB);
    deliver(0, rts);
    deliver(0, rts);
    EXPECT_EQ(from(1), (Frames{chunk, chunk})) << "both reads are under way";
    EXPECT_FALSE(first.done());
    deliver(1, chunk);
    EXPECT_TRUE(first.done());
    deliver(1, chunk);
    EXPECT_EQ(stage->rank(0).sent_on_network.frames, 2);
    EXPECT_EQ(received, sent);
}

TEST_F(Protocols, ATruncatedMessageFillsTheBufferAndEndsItsSend) {
    begin();
    const Receive& short_one = receive(8);
    send(64);
    deliver(0, eager);
    const Receive& long_one = receive(24 * KiB);
    const Send& out = send(64 * KiB, true);
    deliver(0, rts);
    deliver(1, cts);
    deliver_chunks();
    EXPECT_EQ(out.status.error, 0);
    const Receive& in_pieces = receive(24 * KiB);
    send(32 * KiB);
    deliver(0, head);
    deliver(0, rest);
    for (const Receive* in : {&short_one, &long_one, &in_pieces}) EXPECT_EQ(class_of(in->status.error), Err::truncate);
    for (const int index : {0, 1, 2})
        EXPECT_TRUE(std::equal(received[index].begin(), received[index].end(), sent[index].begin()));
}

TEST_F(Protocols, AnUnmatchedSendIsCancelledByItsReceiver) {
    begin();
    Send& out = send(MiB);
    stage->on(0, [&](Comm&) { out.cancel(); });
    deliver(0, rts);
    deliver(0, cancel);
    EXPECT_FALSE(out.done());
    deliver(1, cancelled);
    EXPECT_TRUE(out.status.cancelled);
}

TEST_F(Protocols, ACancelThatComesAfterTheMatchIsIgnored) {
    begin();
    receive(64);
    Send& out = send(64, true);
    stage->on(0, [&](Comm&) { out.cancel(); });
    deliver(0, eager);
    deliver(0, cancel);
    deliver(1, fin);
    EXPECT_FALSE(out.status.cancelled);
    EXPECT_EQ(received, sent);
}

TEST_F(Protocols, WhatHasNotLeftIsCancelledWithoutAFrame) {
    begin({.window = 1});
    send(8);
    Send& out = send(8);
    receive(8);
    Receive& in = receive(8);
    stage->on(0, [&](Comm&) { out.cancel(); });
    stage->on(1, [&](Comm&) { in.cancel(); });
    EXPECT_TRUE(out.status.cancelled && in.status.cancelled);
    deliver(0, eager);
}

TEST_F(Protocols, AThrottledSenderKeepsItsDataUntilThereIsRoom) {
    begin({.parameters = {{"unexpected_limit", "1KiB"}}});
    send(2 * KiB);
    deliver(0, eager);
    deliver(1, throttle);
    EXPECT_EQ(send(8).state(), Send::State::awaiting_match);
    deliver(0, rts);
    receive(2 * KiB);
    stage->poll(1);
    deliver(1, throttle);
    receive(8);
    deliver(1, cts);
    deliver(0, chunk);
    EXPECT_TRUE(send(8).done());
    receive(8);
    deliver(0, eager);
    EXPECT_EQ(received, sent);
}

}  // namespace

}  // namespace chorus::simulation
