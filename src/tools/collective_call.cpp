#include "tools/collective_call.hpp"

#include "coll/select/selection.hpp"
#include "tools/check/agreement.hpp"
#include "tools/check/collective_buffers.hpp"
#include "tools/profile/recorder.hpp"

namespace chorus::tools {
namespace {

/// What one side of a sparse exchange has for its Portions to refer to.
class SparsePortions {
public:
    explicit SparsePortions(std::span<const SparseBlock> blocks) {
        for (const auto& [partner, data] : blocks) {
            partners_.push_back(partner);
            buffers_.push_back(data);
        }
    }

    /// A datatype of no size has no signature to compare. Its block is refused later.
    [[nodiscard]] Portions of(const Datatype& type) const {
        const Datatype& sized = type.size() > 0 ? type : datatype(Basic::byte);
        return {Blocks(buffers_.data()), [&sized](int) -> const Datatype& { return sized; }, partners_};
    }

private:
    std::vector<Rank> partners_;
    std::vector<Buffer> buffers_;
};

}  // namespace

void CollectiveCall::for_each_block(const Comm& comm, bool sending, const std::function<void(int, Rank)>& visit) const {
    const auto visit_unless_empty = [&](int index, Rank partner) {
        if (partner >= 0 && !(sending ? sent : received).blocks[index].empty()) visit(index, partner);
    };
    if (shape == Shape::none) return;
    if (shape == Shape::neighbors) {
        const Adjacency& neighbors = sending ? comm.topology->destinations : comm.topology->sources;
        // In a grid, what is sent in one direction is received from the opposite one. Swapping each pair of sources
        // keeps both ends' blocks in the same order when a rank is a neighbour twice.
        const int opposite = !sending && comm.topology->kind == TopologyKind::cart ? 1 : 0;
        for (int edge = 0; edge < neighbors.degree(); ++edge)
            visit_unless_empty(edge ^ opposite, neighbors.ranks[edge ^ opposite]);
    } else if (shape == Shape::sparse) {
        const std::span<const Rank> partners = (sending ? sent : received).partners;
        for (int index = 0; index < std::ssize(partners); ++index) visit_unless_empty(index, partners[index]);
    } else if (shape == (sending ? Shape::to_root : Shape::from_root)) {
        visit_unless_empty(0, root);
    } else if (shape == Shape::all_to_all || root == (comm.inter() ? chorus::root : comm.rank())) {
        for (Rank rank = 0; rank < comm.partners->size(); ++rank) visit_unless_empty(rank, rank);
    }
}

void watch_collective(Comm& comm, const CollectiveCall& call, const AnyCatalog& operation, const SelectionKey& key,
                      Timing timing) {
    if (process.checking) check_received_blocks(comm, call);
    if (process.checking && timing == Timing::blocking) check_buffers_are_free(comm, call);
    if (process.checking) check_collective(comm, call, timing == Timing::blocking);
    if (process.checking && timing != Timing::blocking) note_buffers(comm, call);
    if (!process.profiling) return;
    record_algorithm(comm, operation, Selection::of(comm).choose(operation, key), key.bytes);
    if (timing != Timing::persistent) record_collective(comm, call, key.bytes);
}

void watch_sparse_exchange(Comm& comm, std::span<const SparseBlock> sent, const Datatype& send_type,
                           std::span<const SparseBlock> received, const Datatype& receive_type) {
    const SparsePortions outgoing(sent);
    const SparsePortions incoming(received);
    const CollectiveCall call{CollectiveCall::Shape::sparse, undefined, outgoing.of(send_type),
                              incoming.of(receive_type)};
    if (process.checking) check_collective(comm, call, true);
    if (process.profiling) record_collective(comm, call, SelectionKey::unknown);
}

}  // namespace chorus::tools
