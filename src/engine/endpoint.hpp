// Endpoints: a worker's way to each peer, with the frames that wait for room on it.
#pragma once

#include <array>
#include <list>
#include <memory>
#include <vector>

#include "base/sparse_table.hpp"
#include "engine/service.hpp"

namespace chorus {

class Endpoint;
class Send;
class Worker;

/// One or more frames still to be sent.
class Outgoing : public Links<Outgoing> {
public:
    /// Sends what there is room for, and says whether that was everything.
    virtual bool emit(Endpoint& to) = 0;

    /// Called once it has left the queue.
    virtual void emitted() = 0;

    virtual Send* as_send() { return nullptr; }

    /// The link is about to be replaced, for a checkpoint.
    virtual void let_go_of_link() {}

protected:
    ~Outgoing() = default;
};

class Endpoint : Pinned {
public:
    Endpoint(Worker& worker, PeerId id, std::unique_ptr<Link> link);

    /// Sends a frame now if that overtakes nothing and there is room.
    bool try_send(const Frame& frame, const Buffer& payload = {}) { return in_order_.empty() && put(frame, payload); }

    /// Sends a frame now or later, in order. The payload is copied if need be.
    void send(const Frame& frame, const Buffer& payload = {});

    /// Sends now or later, in order with all other such frames.
    void send(Outgoing& outgoing) { send_or_queue(outgoing, in_order_); }

    /// The same for bulk data, which lets the other frames past.
    void stream(Outgoing& outgoing) { send_or_queue(outgoing, bulk_); }

    /// These take back what is left of it, if that is still queued.
    void recall(Outgoing& outgoing) { unqueue(outgoing, in_order_); }
    void recall_stream(Outgoing& outgoing) { unqueue(outgoing, bulk_); }

    /// For Outgoing::emit: as Link::try_send and Link::try_send_zero_copy. The second stages a device's payload.
    bool put(const Frame& frame, const Buffer& payload) {
        if (!counted_) [[likely]] {
            return link->try_send(frame, payload);
        }
        return put_and_count(frame, payload);
    }
    Link::ZeroCopy put_zero_copy(const Frame& frame, const Buffer& payload);

    /// As Link::fetch.
    void fetch(RemoteMemory from, Count size, const Frame& frame, const Frame& fin);

    /// Finishes an aborted operation, as soon as the link has stopped using its memory.
    void finish_when_released(Operation& operation);

    /// Asks the peer to hold back, or to carry on. Unlike other frames, this need not arrive before we exit.
    void throttle(bool on);

    /// The peer has asked that of us.
    void set_throttled(bool on);
    [[nodiscard]] bool throttled() const { return eager_limit < 0; }

    /// Whether the peer has died. If so, the link takes any frame, and drops it.
    [[nodiscard]] bool lost() const { return abandoned_ != nullptr; }

    /// Whether frames that keep their order wait for room, or for a connection.
    [[nodiscard]] bool has_backlog() const { return !in_order_.empty(); }

    /// See Worker::count_on_network.
    [[nodiscard]] bool counted() const { return counted_; }

    Worker& worker;
    std::unique_ptr<Link> link;
    const PeerId id;
    int sends_until_poll;
    Count eager_limit;  ///< What any link takes in one frame. Negative while it is throttled.

    /// The receive that the pieces of the peer's last eager message go to. Zero if they go to the UnexpectedStore.
    Token receive_for_pieces = 0;

    /// Set by an Outgoing that has sent a part of itself, which counts as work: its sender should not go to sleep.
    bool advanced = false;

    int sends_in_rendezvous = 0;

    ErrorCode last_abort = 0;  ///< Of a send, for its receiver to be told.
    Count balance = 0;         ///< This peer's share of RankState::balance.

private:
    friend class Endpoints;

    bool put_and_count(const Frame& frame, const Buffer& payload);
    void send_or_queue(Outgoing& outgoing, List<Outgoing>& queue);
    static void unqueue(Outgoing& outgoing, List<Outgoing>& queue) {
        if (List<Outgoing>::is_listed(outgoing)) queue.remove(outgoing);
    }
    void note_backlog();
    bool retry();
    void lose();

    bool counted_;
    bool backlogged_ = false;
    bool throttle_wanted_ = false;
    bool throttle_sent_ = false;
    List<Outgoing> in_order_;
    List<Outgoing> bulk_;
    std::unique_ptr<Link> abandoned_;  ///< Its network may still refer to it.
};

/// A worker's endpoints, by PeerId. Each is made, and its link opened, on first use.
class Endpoints : Pinned {
public:
    explicit Endpoints(Worker& worker);

    Endpoint& operator[](PeerId id) {
        Endpoint* known = static_cast<std::size_t>(id) < lowest_.size() ? lowest_[id] : table_.find(id);
        return known != nullptr ? *known : open(id);
    }

    /// Those that have been made.
    [[nodiscard]] const std::unordered_map<PeerId, Endpoint>& all() const { return table_.entries(); }

    /// Sends what has been waiting, for every peer. Says whether any of it went.
    bool send_backlog() { return !backlogged_.empty() && retry_backlogged(); }
    [[nodiscard]] bool has_backlog() const { return !backlogged_.empty(); }
    [[nodiscard]] bool all_sent() const;

    /// Whether any frames wait that are not bulk data. Their senders may well count them as sent.
    [[nodiscard]] bool frames_wait() const;

    /// The sends that wait for room.
    [[nodiscard]] std::vector<Send*> queued_sends() const;

    /// The peer has died.
    void lose(PeerId id) {
        if (Endpoint* known = table_.find(id)) known->lose();
    }

    /// For a checkpoint, when no frame is in flight on a network. Frames that wait for room go on the new links.
    void drop_network_links();
    void renew_network_links();
    std::uint32_t generation = 0;  ///< Counts those. The key of an RTS is good only in its own.

    /// For the child of a fork. The endpoints are not destroyed, because their links are the parent's.
    void leave_to_parent();

private:
    friend class Endpoint;

    Endpoint& open(PeerId id);
    bool retry_backlogged();

    SparseTable<Endpoint> table_;
    std::vector<Endpoint*> backlogged_;
    Worker& worker_;
    std::list<SparseTable<Endpoint>> inherited_;
    std::array<Endpoint*, 128>
        lowest_{};  ///< The first of the table again, so that a small job finds each in one load.
};

inline constexpr std::string_view child_has_no_peers = "a child made by fork cannot communicate with other processes";

}  // namespace chorus
