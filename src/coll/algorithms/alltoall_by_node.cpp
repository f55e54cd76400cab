// The node-aware all-to-all. For each other node, one rank of this node is the agent, and those are dealt in turn.
//
//   1. Each rank sends each agent its short blocks for the nodes that the agent serves.
//   2. The agent sends each of those nodes all that is for it, and gets the same from the agent there.
//   3. The agent sends each rank here what has come for it.
//
// Every message is a row of sections, one for each node that it concerns, and each section is a row of records. An
// empty block has no record, so a sparse exchange costs little.
#include "coll/algorithms/alltoall.hpp"
#include "coll/algorithms/steps.hpp"

namespace chorus::coll {
namespace {

/// Followed by the block, unless that is too long.
struct Record {
    std::uint16_t from;  ///< The ranks' places on their nodes.
    std::uint16_t to;
    std::uint16_t size;  ///< At most one more than Agents::longest.
};

using SectionSize = std::uint32_t;

class Agents {
public:
    explicit Agents(const NodeLayout& layout)
        : layout(layout),
          here(layout.ranks_here),
          count(std::min(here.size(), layout.node_count() - 1)),
          // A longer block is cheaper sent than copied, and more ranks need more room for what they might get.
          longest(std::clamp<Count>(2 * MiB / layout.most_ranks / std::max(layout.most_ranks, layout.node_count()), 64,
                                    4 * KiB)) {}

    /// Calls visit(node) for each node that the agent in that `place` serves.
    void for_each_node(int place, auto visit) const {
        for (int distance = place + 1; distance < layout.node_count(); distance += here.size())
            visit((layout.own_node + distance) % layout.node_count());
    }

    /// The agent there for this node.
    [[nodiscard]] Rank agent_on(int node) const {
        const int distance = (layout.own_node - node + layout.node_count()) % layout.node_count();
        return layout.ranks()[node][(distance - 1) % layout.ranks()[node].size()];
    }

    /// The most bytes that the section for `node` can take, in a message of one rank's blocks.
    [[nodiscard]] Count room_for(int node) const {
        return Count{sizeof(SectionSize)} + layout.ranks()[node].size() * (Count{sizeof(Record)} + longest);
    }
    [[nodiscard]] Count room_at(int place) const {
        Count room = 0;
        for_each_node(place, [&](int node) { room += room_for(node); });
        return room;
    }

    [[nodiscard]] Count bytes_after(const Record& record) const { return record.size <= longest ? record.size : 0; }

    /// Calls visit(record, block) for each record of the section at `next`, and moves past it.
    void read_section(const std::byte*& next, auto visit) const {
        const std::byte* end = next + sizeof(SectionSize) + load<SectionSize>(next);
        for (next += sizeof(SectionSize); next < end;) {
            const auto record = load<Record>(next);
            visit(record, next + sizeof record);
            next += sizeof record + bytes_after(record);
        }
    }

    const NodeLayout& layout;
    const RangeList& here;
    const int count;
    const Count longest;
};

/// Writes a message into memory that has room for it.
class Writer {
public:
    explicit Writer(std::byte* start) : start_(start), section_(start), next_(start) {}

    void begin_section() { section_ = std::exchange(next_, next_ + sizeof(SectionSize)); }
    void end_section() const { store(section_, static_cast<SectionSize>(next_ - section_ - sizeof(SectionSize))); }
    void add(const Buffer& bytes) { bytes.pack(std::exchange(next_, next_ + bytes.size())); }

    /// What has been written since the last call.
    Buffer take() {
        const std::byte* first = std::exchange(start_, next_);
        return {first, next_ - first};
    }

private:
    std::byte* start_;
    std::byte* section_;
    std::byte* next_;
};

/// Step 1, into `memory`.
void send_to_agents(const Collective& relay, const Agents& agents, const Blocks& send, std::byte* memory) {
    const auto own_place = static_cast<std::uint16_t>(agents.layout.local->own_rank);
    Writer writer(memory);
    for (int place = 0; place < agents.count; ++place) {
        agents.for_each_node(place, [&](int node) {
            writer.begin_section();
            Record record{own_place, 0, 0};
            for (const Rank rank : agents.layout.ranks()[node]) {
                const Buffer block = send[rank];
                record.size = static_cast<std::uint16_t>(std::min(block.size(), agents.longest + 1));
                if (!block.empty()) writer.add(bytes_of(record));
                writer.add(block.first(agents.bytes_after(record)));
                ++record.to;
            }
            writer.end_section();
        });
        relay.post_send(writer.take(), agents.here[place]);
    }
}

/// An agent's part. It posts its receives for step 1 before this rank posts those for step 3, which they match first.
Task serve_nodes(Collective relay, const Agents* agents) {
    const int own_place = agents->layout.local->own_rank;
    const int ranks = agents->here.size();
    const Count room = agents->room_at(own_place);
    const Scratch by_rank(ranks * room);
    const Scratch outgoing(ranks * room);
    const Scratch incoming(ranks * room);

    PoolVector<const std::byte*> unread;
    for (const Rank rank : agents->here) {
        unread.push_back(by_rank.data() + std::ssize(unread) * room);
        relay.post_receive_up_to(Buffer(unread.back(), room), rank);
    }
    co_await relay.wait();

    Writer across(outgoing.data());
    PoolVector<const std::byte*> arrived;
    Buffer unused = bytes_of_all(incoming);
    agents->for_each_node(own_place, [&](int node) {
        across.begin_section();
        for (const std::byte*& next : unread) {
            const Buffer records(next + sizeof(SectionSize), load<SectionSize>(next));
            across.add(records);
            next = records.data() + records.size();
        }
        across.end_section();
        relay.post_receive_up_to(unused.first(ranks * agents->room_for(node)), agents->agent_on(node));
        relay.post_send(across.take(), agents->agent_on(node));
        arrived.push_back(unused.data());
        unused = unused.after(ranks * agents->room_for(node));
    });
    co_await relay.wait();

    PoolVector<Writer> writers;
    for (int place = 0; place < ranks; ++place) writers.emplace_back(by_rank.data() + place * room);
    for (const std::byte* next : arrived) {
        for (Writer& writer : writers) writer.begin_section();
        agents->read_section(next, [&](const Record& record, const std::byte* block) {
            writers[record.to].add(Buffer(block - sizeof record, sizeof record + agents->bytes_after(record)));
        });
        for (const Writer& writer : writers) writer.end_section();
    }
    for (int place = 0; place < ranks; ++place) relay.post_send(writers[place].take(), agents->here[place]);
    co_await relay.wait();
}

Task relay_short_blocks(Collective coll, const Agents* agents, Blocks send, Blocks receive) {
    const Collective relay = coll.local();
    Count room = 0;
    for (int place = 0; place < agents->count; ++place) room += agents->room_at(place);
    const Scratch outgoing(room);
    const Scratch incoming(room);
    send_to_agents(relay, *agents, send, outgoing.data());

    // An agent's last messages may wait for their receives, which therefore cannot wait for its own work as an agent.
    Branch as_agent(relay, Branch::unattended);
    if (agents->layout.local->own_rank < agents->count)
        as_agent.start([&](const Collective& on) { return serve_nodes(on, agents); });
    Buffer unused = bytes_of_all(incoming);
    for (int place = 0; place < agents->count; unused = unused.after(agents->room_at(place++)))
        relay.post_receive_up_to(unused.first(agents->room_at(place)), agents->here[place]);
    co_await relay.wait();

    unused = bytes_of_all(incoming);
    for (int place = 0; place < agents->count; unused = unused.after(agents->room_at(place++))) {
        const std::byte* next = unused.data();
        agents->for_each_node(place, [&](int node) {
            agents->read_section(next, [&](const Record& record, const std::byte* block) {
                const Rank from = agents->layout.ranks()[node][record.from];
                place_block(coll, from, block, record.size, receive[from], agents->longest);
            });
        });
    }
    co_await coll.wait();
}

}  // namespace

Task alltoall_by_node(Collective coll, Blocks send, Blocks receive) {
    const Agents agents(nodes_of(coll).layout);
    // The steps go on while the program computes, as messages that had been sent straight would.
    std::optional<BackgroundProgress> while_away;
    if (coll.schedule().caller == nullptr && agents.layout.local->own_rank < agents.count)
        while_away.emplace(coll.worker());
    Branch short_blocks(coll, Branch::unattended);
    short_blocks.start([&](const Collective& on) { return relay_short_blocks(on, &agents, send, receive); });
    co_await exchange_straight(coll, send, receive, {agents.longest, true});
    co_await coll.wait();
}

}  // namespace chorus::coll
