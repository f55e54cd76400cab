// The other processes, and the frames that wait for room on the way to each.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/queue.hpp"
#include "boot/doorbell.hpp"
#include "engine/protocol.hpp"

namespace chorus {

class Peer;
class Receive;

/// One or more frames still to be sent.
class Outgoing {
public:
    /// Sends what there is room for, and says whether that was everything.
    virtual bool emit(Peer& peer) = 0;
    /// Called once it has left the queue.
    virtual void emitted() = 0;

    Outgoing* next = nullptr;

protected:
    ~Outgoing() = default;
};

class Peer : Pinned {
public:
    Peer(PeerId id, std::unique_ptr<Link> link) : id(id), link(std::move(link)) {}

    /// Sends a frame now if that overtakes nothing and there is room.
    bool try_send(const Frame& frame, const Buffer& payload = {}) {
        return in_order_.empty() && link->try_send(frame, payload);
    }

    /// Sends a frame now or later, in order. The payload is copied if need be.
    void send(const Frame& frame, const Buffer& payload = {});

    /// Sends now or later, in order with all other such frames.
    void send(Outgoing& outgoing) { send_or_queue(outgoing, in_order_); }

    /// The same for bulk data, which lets the other frames past.
    void stream(Outgoing& outgoing) { send_or_queue(outgoing, bulk_); }

    /// Takes back something of which nothing has been sent, and says whether it was still there.
    bool recall(Outgoing& outgoing) { return in_order_.remove(outgoing); }

    /// Asks the peer to hold back, or to carry on. Unlike other frames, this need not arrive before we exit.
    void throttle(bool on);

    /// Sends what has been waiting, for every peer. Says whether any of it went.
    static bool send_backlog() { return !backlogged->empty() && retry_backlogged(); }
    static bool all_sent();

    /// Whether any frames wait that are not bulk data. Their senders may well count them as sent.
    static bool frames_wait();

    /// For the child of a fork. The peers are not destroyed, because their links are the parent's.
    static void forget_all();

    const PeerId id;
    const std::unique_ptr<Link> link;
    /// Set by an Outgoing that has sent a part of itself, which counts as work: its sender should not doze off.
    bool advanced = false;
    bool throttled = false;          ///< The peer has asked us to hold back.
    Receive* awaits_head = nullptr;  ///< It has matched the peer's last offer.

private:
    static bool retry_backlogged();
    void send_or_queue(Outgoing& outgoing, Queue<Outgoing>& queue);
    void note_backlog();
    bool retry();

    static Immortal<std::vector<Peer*>> backlogged;

    Queue<Outgoing> in_order_;
    Queue<Outgoing> bulk_;
    bool listed_ = false;
    bool throttle_wanted_ = false;
    bool throttle_sent_ = false;
};

/// By id. An entry is made, and its link opened, on first use.
extern Immortal<std::vector<std::unique_ptr<Peer>>> peer_table;

inline constexpr std::string_view child_has_no_peers = "a child made by fork cannot communicate with other processes";

Peer& meet(PeerId id);

inline Peer& peer(PeerId id) {
    Peer* known = (*peer_table)[id].get();
    return known != nullptr ? *known : meet(id);
}

/// Equal for processes that map the same job memory and talk through it. Every process gets the same answer.
std::uint64_t island_of(PeerId id);
inline bool shares_memory_with(PeerId id) { return island_of(id) == island_of(job().rank); }

/// For a peer that shares memory with this process.
Doorbell& doorbell_of(PeerId id);

/// Equal for processes on one machine, whatever their jobs and transport.
std::uint64_t machine_of(PeerId id);

ProcessId identity_of(PeerId id);

/// Fails for a process of another job whose card we have not seen.
PeerId peer_with(ProcessId identity);

enum class Reach { this_machine, any_machine };

/// What a process of another job needs to reach this one; starts listening for it. The card holds this job's secret.
/// Either of two processes may send first, but only once it has the other's card.
std::string own_card(Reach reach);

/// Finds the process in the table of peers, or adds it. Fails if `card` is not one, or is from another release.
PeerId peer_from_card(std::string_view card);

/// Gives up the descriptors and mappings that lead to these peers, once what was sent to them has gone, and lets
/// them exit. Their ids stay valid, and sending to one connects again. Ranks of our own job are left as they are.
void forget_peers(std::span<const PeerId> ids);

}  // namespace chorus
