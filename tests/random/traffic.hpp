// The model of some messages on a communicator: who sends what, and which message each receive must get.
#pragma once

#include "random/buffer.hpp"

namespace test {

enum Mode { standard, synchronous, buffered, ready };

struct Message {
    int from, to, tag, length;
    Mode mode;
    int label;  ///< Of its data.
};

class Traffic {
public:
    /// All receives use the same wildcards, if any, so that none can take the only message that another would match.
    Traffic(Step& step, bool may_use_any_source, bool may_be_ready);
    Traffic(const Traffic&) = delete;
    Traffic& operator=(const Traffic&) = delete;

    /// Detaches the buffer, and waits for all members if later messages could match this traffic's wildcards.
    ~Traffic();

    const std::vector<Message>& all() const { return messages_; }
    std::vector<Message> outgoing() const;
    std::vector<Message> incoming() const;
    int capacity() const { return capacity_; }  ///< The longest that a message can be.

    Values data(const Message& message) const { return step_.data(message.from, message.label, message.length); }
    int destination(const Message& message) const { return rank_in(step_.comm.peers(), message.to); }
    int source(const Message& message) const;  ///< For its receive, so it may be a wildcard.
    int tag(const Message& message) const { return any_tag_ ? MPI_ANY_TAG : message.tag; }

    /// Call this for each receive, in the order in which they were posted: messages must not overtake each other.
    void check_arrival(const MPI_Status& status, Buffer& buffer);

    /// Waits until the buffer for buffered sends has room for all of them again.
    void flush() const;

private:
    const Step& step_;
    int capacity_;
    bool any_source_, any_tag_;
    std::vector<Message> messages_;
    std::vector<Message> awaited_;
    std::vector<char> attached_;
};

}  // namespace test
