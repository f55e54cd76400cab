#include "coll/relay.hpp"

#include "engine/protocol/frames.hpp"

namespace chorus {
namespace {

enum class RelayFrame : std::uint8_t {
    /// The call's envelope with the node as its source, and the number of contributors as the token; pieces.
    contribution = first_frame_of(ServiceId::relay),
    bundle,  ///< The call's envelope; pieces.
    probe,   ///< The rank of the job that asks for credit.
    answer,  ///< Whether it gets any.
};

/// Followed by the block. One with no block is a probe, and its source a rank of the job.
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
        for (; last != route.edges.end() && destinations[*last] == to; ++last) bytes += blocks[*last].size();
        const Count end = std::ssize(pieces) + bytes + (last - first + 1) * Count{sizeof(Piece)};
        const bool straight =
            bytes == 0 || bytes > longest_block || end > max_payload || !spend_credit((*comm.group)[to], pieces);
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

/// A probe goes ahead of the blocks, so the rank that is to answer it is still there.
bool Relay::spend_credit(PeerId to, PoolVector<std::byte>& pieces) {
    Credit& credit = credits_[to];
    if (credit.calls < 0) {
        ++credit.calls;
        return false;
    }
    if (credit.calls == 0 && credit.probing) return false;
    if (credit.calls <= Credit::grant && !std::exchange(credit.probing, true)) {
        append(pieces, bytes_of(Piece{to, worker_.job.rank, 0}));
        ++unanswered_;
    }
    credit.calls = std::max(credit.calls - 1, 0);
    return true;
}

void Relay::take_answer(const Arrival& answer) {
    Credit& credit = credits_[answer.from];
    if (!std::exchange(credit.probing, false)) refuse_frame(answer);
    credit.calls = amount_in(answer.frame) != 0 ? credit.calls + Credit::grant : -Credit::grant;
    --unanswered_;
}

void Relay::deliver(const Arrival& arrival) {
    switch (static_cast<RelayFrame>(arrival.frame.kind)) {
        case RelayFrame::contribution: return contribute(arrival.frame, Buffer(arrival.payload, arrival.size));
        case RelayFrame::bundle: return pass_on(arrival);
        case RelayFrame::probe:
            return worker_.endpoints[static_cast<PeerId>(amount_in(arrival.frame))].send(
                frame(RelayFrame::answer, 0, worker_.unexpected.past_limit() ? 0 : 1));
        case RelayFrame::answer: return take_answer(arrival);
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
    bundle.pieces = PoolVector<std::byte>();  // The bundle may have long to wait for a slow rank.
}

void Relay::pass_on(const Arrival& bundle) {
    const Envelope call = envelope_in(bundle.frame);
    for_each_piece(Buffer(bundle.payload, bundle.size), [&](const Piece& piece, const Buffer& block) {
        if (piece.to < 0 || piece.to >= worker_.job.size) refuse_frame(bundle);
        const Frame passed = block.empty() ? frame(RelayFrame::probe, 0, piece.source)
                                           : frame(MessageFrame::eager, 0, {call.context, piece.source, call.tag});
        worker_.endpoints[piece.to].send(passed, block);
    });
}

}  // namespace chorus
