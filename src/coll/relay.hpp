// The relay, which bundles the short blocks of a neighbourhood collective so that one message carries all that a node
// has for another.
//
// A rank hands its blocks for a node to the agent for that node, which is one of the ranks that have such blocks. The
// agent sends the bundle to one of its recipients, and that one passes each block on as the message that its source
// would have sent. So receivers post their receives as ever, and a block's route is its sender's choice.
//
// A slow rank must not hold up those that need nothing from it. So an agent waits for the other contributions only
// briefly, and agents and recipients do their part as soon as a frame comes: outside the collective, and on the
// progress thread if the program is away.
//
// Flow control is by credit, which comes in answer to probes that take the same way as the blocks. Without credit a
// rank sends straight, where a receiver that has fallen behind can throttle it.
#pragma once

#include <algorithm>
#include <map>
#include <unordered_map>

#include "coll/collective.hpp"

namespace chorus {

struct RelayPlan {
    /// To one other node.
    struct Route {
        int node;
        Rank agent;
        int contributors;
        std::vector<int> edges;  ///< Of the topology's destinations: by rank, and then in their own order.
    };

    explicit RelayPlan(Worker& worker) : on_duty(worker) {}

    std::vector<Route> routes;
    std::vector<int> other_edges;
    BackgroundProgress on_duty;
};

/// Collective, for a communicator that has just got its topology. Gives that a plan, if bundling would save the busiest
/// rank enough messages to pay for the two hops within nodes.
void plan_relay(Comm& comm);

class Relay final : public Service {
public:
    static constexpr ServiceId id = ServiceId::relay;
    explicit Relay(Worker& worker) : worker_(worker) {}

    /// Sends the blocks of a route's edges: the short ones through its agent, and the others straight.
    void send(const Collective& coll, const RelayPlan::Route& route, const Blocks& blocks);

    /// Whether all contributions and answers have come that this rank expects. Until then it must not exit.
    [[nodiscard]] bool idle() const { return bundles_.empty() && unanswered_ == 0; }

    /// Whether any blocks wait here for those of slower ranks.
    [[nodiscard]] bool holds_blocks() const {
        return std::ranges::any_of(bundles_, [](const auto& entry) { return !entry.second.pieces.empty(); });
    }

private:
    /// What an agent has of one call's blocks for one node.
    struct Bundle {
        int missing;
        bool overdue = false;  ///< Whatever comes now leaves at once.
        PoolVector<std::byte> pieces;
        Alarm patience;
        std::shared_ptr<const RelayPlan> plan;  ///< Keeps the agent on duty, even if the communicator is freed.
    };

    /// Of the calls whose blocks for one rank may go through the relay.
    struct Credit {
        static constexpr int grant = 128;

        int calls = 2 * grant;  ///< If negative, so many go straight before the next probe.
        bool probing = false;
    };

    bool spend_credit(PeerId to, PoolVector<std::byte>& pieces);
    void take_answer(const Arrival& answer);
    void deliver(const Arrival& arrival) override;
    void contribute(const Frame& frame, const Buffer& pieces, const std::shared_ptr<const RelayPlan>& own_plan = {});
    void dispatch(Bundle& bundle, Envelope call);
    void pass_on(const Arrival& bundle);

    Worker& worker_;
    std::map<std::tuple<Context, int, int>, Bundle> bundles_;  ///< By the call's context and tag, and the node.
    std::unordered_map<PeerId, Credit> credits_;
    int unanswered_ = 0;
    PoolVector<std::byte> outgoing_;
};

}  // namespace chorus
