#include "coll/relay.hpp"

#include "engine/protocol/frames.hpp"

namespace chorus {
namespace {

enum class RelayFrame : std::uint8_t {
    /// The call's envelope with the node as its source, and the number of contributors as the token; pieces.
    contribution = first_frame_of(ServiceId::relay),
    bundle,  ///< The call's envelope; pieces.
};

/// Followed by the block.
struct Piece {
    PeerId to;  ///< A rank of this job.
    Rank source;
    std::int32_t size;
};

/// A longer block is cheaper sent than copied twice more.
constexpr Count longest_block = 2 * KiB;

void for_each_piece(const Buffer& pieces, auto visit) {
    for (Count offset = 0; offset < pieces.size();) {
        const auto piece = load<Piece>(named_part(pieces, offset, sizeof(Piece)).data());
        visit(piece, named_part(pieces, offset + Count{sizeof piece}, piece.size));
        offset += Count{sizeof piece} + piece.size;
    }
}

void append(PoolVector<std::byte>& bytes, const Buffer& more) {
    bytes.resize(bytes.size() + more.size());
    more.pack(bytes.data() + bytes.size() - more.size());
}

}  // namespace

void Relay::send(const Collective& coll, const RelayPlan::Route& route, const Blocks& blocks) {
    const Comm& comm = coll.comm();
    const std::vector<Rank>& destinations = comm.topology->destinations.ranks;
    const Envelope call = coll.envelope_from(route.node);
    PoolVector<std::byte> pieces = std::move(outgoing_);  // Keeps its capacity from call to call.
    pieces.clear();
    // The blocks for one rank match by their order, so they all take the same route.
    for (auto first = route.edges.begin(), last = first; first != route.edges.end(); first = last) {
        const Rank to = destinations[*first];
        Count bytes = 0;
        for (; last != route.edges.end() && destinations[*last] == to; ++last)
            bytes += Count{sizeof(Piece)} + blocks[*last].size();
        const bool straight = bytes > longest_block + Count{sizeof(Piece)} || std::ssize(pieces) + bytes > max_payload;
        for (const int edge : std::span(first, last)) {
            const Buffer block = blocks[edge];
            if (straight || block.empty()) {
                coll.post_send(block, to);
                continue;
            }
            const Piece piece{(*comm.group)[to], coll.rank(), static_cast<std::int32_t>(block.size())};
            append(pieces, bytes_of(piece));
            append(pieces, block);
            worker_.announce(EventKind::message_sent, piece.to, call.tag, piece.size);
        }
    }
    const Frame contribution = frame(RelayFrame::contribution, route.contributors, call);
    if (route.agent == coll.rank()) {
        contribute(contribution, bytes_of_all(pieces), comm.topology->relay_plan);
    } else {
        comm.endpoint_at(route.agent).send(contribution, bytes_of_all(pieces));
    }
    outgoing_ = std::move(pieces);
}

void Relay::deliver(const Arrival& arrival) {
    switch (static_cast<RelayFrame>(arrival.frame.kind)) {
        case RelayFrame::contribution: return contribute(arrival.frame, Buffer(arrival.payload, arrival.size));
        case RelayFrame::bundle: return pass_on(arrival);
    }
    refuse_frame(arrival);
}

void Relay::contribute(const Frame& frame, const Buffer& pieces, const std::shared_ptr<const RelayPlan>& own_plan) {
    const Envelope call = envelope_in(frame);
    const auto [entry, is_first] = bundles_.try_emplace({call.context, call.tag, call.source});
    Bundle& bundle = entry->second;
    if (is_first) bundle.missing = static_cast<int>(frame.token);
    if (own_plan) bundle.plan = own_plan;
    if (std::ssize(bundle.pieces) + pieces.size() > max_payload) dispatch(bundle, call);
    append(bundle.pieces, pieces);
    if (--bundle.missing == 0 || bundle.overdue) dispatch(bundle, call);
    if (bundle.missing == 0) {
        bundles_.erase(entry);
    } else if (!bundle.pieces.empty() && !bundle.patience.is_set()) {
        worker_.set_alarm(bundle.patience, worker_.platform.now() + worker_.tuning.relay_patience,
                          [this, &bundle, call] {
                              bundle.overdue = true;
                              dispatch(bundle, call);
                          });
    }
}

/// It goes to one of its recipients, which cannot have exited, because it awaits a piece itself. The choice is a hash,
/// so that it is the same from call to call, and different agents spread the work over a node's ranks.
void Relay::dispatch(Bundle& bundle, Envelope call) {
    if (bundle.pieces.empty()) return;
    const auto preference = [&](PeerId peer) { return mix(worker_.job.rank, peer); };
    PeerId recipient = load<Piece>(bundle.pieces.data()).to;
    for_each_piece(bytes_of_all(bundle.pieces), [&](const Piece& piece, const Buffer& /*block*/) {
        if (preference(piece.to) > preference(recipient)) recipient = piece.to;
    });
    worker_.endpoints[recipient].send(frame(RelayFrame::bundle, 0, call), bytes_of_all(bundle.pieces));
    bundle.pieces.clear();
}

void Relay::pass_on(const Arrival& bundle) {
    const Envelope call = envelope_in(bundle.frame);
    for_each_piece(Buffer(bundle.payload, bundle.size), [&](const Piece& piece, const Buffer& block) {
        if (piece.to < 0 || piece.to >= worker_.job.size) refuse_frame(bundle);
        worker_.endpoints[piece.to].send(frame(MessageFrame::eager, 0, {call.context, piece.source, call.tag}), block);
    });
}

}  // namespace chorus
