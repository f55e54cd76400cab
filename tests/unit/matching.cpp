// The hashed matching tables, against the lists that the standard describes.
#include "engine/match/matching.hpp"

#include <gtest/gtest.h>

#include <list>
#include <random>

namespace chorus {
namespace {

struct Node {
    Envelope envelope;
    std::array<Neighbors<Node>, pattern_count> neighbors{};
    std::uint64_t sequence = 0;
};

bool matches(Envelope wanted, Envelope message) {
    return wanted.context == message.context && (wanted.source == any_source || wanted.source == message.source) &&
           (wanted.tag == any_tag || wanted.tag == message.tag);
}

/// The parameter is how many tags there are: few make long queues, many make the table grow and collide.
class Matching : public testing::TestWithParam<int> {
protected:
    static constexpr int steps = 8000;

    int below(int limit) { return static_cast<int>(random_() % limit); }
    Envelope message() { return {mix(1, below(3)), below(4), below(GetParam())}; }
    Envelope receive() { return with_wildcards(message(), below(3) == 0 ? below(pattern_count) : exact); }
    /// The tables fill and drain in turn.
    bool should_add(int step) { return below(10) < (step / 1000 % 2 == 0 ? 7 : 1); }

    Node* oldest(auto condition) {
        const auto found = std::ranges::find_if(list, condition, &Node::envelope);
        return found != list.end() ? &*found : nullptr;
    }
    void forget(const Node* node) {
        list.remove_if([&](const Node& listed) { return &listed == node; });
    }
    Node& any_node() { return *std::next(list.begin(), below(static_cast<int>(list.size()))); }

    std::list<Node> list;

private:
    std::mt19937 random_{1};
};

TEST_P(Matching, MessageTakesTheOldestReceive) {
    PostedReceives<Node> posted;
    for (int step = 0; step < steps; ++step) {
        if (should_add(step)) {
            posted.post(list.emplace_back(Node{receive()}));
        } else if (!list.empty() && below(3) == 0) {
            Node& cancelled = any_node();
            posted.withdraw(cancelled);
            forget(&cancelled);
        } else {
            const Envelope arrived = message();
            const Node* expected = oldest([&](Envelope wanted) { return matches(wanted, arrived); });
            ASSERT_EQ(posted.take_match(arrived), expected) << "step " << step;
            forget(expected);
        }
    }
}

TEST_P(Matching, ASearchFindsEveryMessageAndThoseAtEitherEndAtOnce) {
    UnexpectedMessages<Node> unexpected;
    const Envelope envelope = message();
    for (int length = 1; length < 7; ++length) {
        unexpected.add(list.emplace_back(Node{envelope}));
        for (const Node& wanted : list) {
            int looks = 0;
            EXPECT_EQ(unexpected.find_if(envelope, [&](const Node& node) { return ++looks, &node == &wanted; }),
                      &wanted);
            EXPECT_LE(looks, &wanted == &list.front() || &wanted == &list.back() ? 2 : length);
        }
        EXPECT_EQ(unexpected.find_if(envelope, [](const Node& /*node*/) { return false; }), nullptr);
    }
}

TEST_P(Matching, ReceiveFindsTheOldestMessage) {
    UnexpectedMessages<Node> unexpected;
    for (int step = 0; step < steps; ++step) {
        // The first search comes late, so the table for its pattern is built from many messages.
        if (step < 200 || should_add(step)) {
            unexpected.add(list.emplace_back(Node{message()}));
            continue;
        }
        const Envelope wanted = list.empty() || below(2) == 0 ? receive() : any_node().envelope;
        Node* expected = oldest([&](Envelope kept) { return matches(wanted, kept); });
        ASSERT_EQ(unexpected.find(wanted), expected) << "step " << step;
        if (expected != nullptr) unexpected.remove(*expected);
        forget(expected);
    }
}

INSTANTIATE_TEST_SUITE_P(Tags, Matching, testing::Values(2, 500));

}  // namespace
}  // namespace chorus
