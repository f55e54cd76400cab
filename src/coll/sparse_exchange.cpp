// A rank first discovers which blocks are coming, and then receives them straight into their places. Until then they
// are unexpected messages, of which the longest keep their data at the sender. There are two ways to know that all
// have come.
//
// By counting: an allreduce adds up how many blocks there are for each rank. That is a short message only on few ranks.
//
// By NBX (Hoefler, Siebert and Lumsdaine, 2010): a rank enters a nonblocking barrier once all its synchronous sends
// have been matched, and takes whatever comes until that barrier is over. So short blocks are received at once, into
// scratch memory. A long one is followed by an empty synchronous message, the marker. Messages keep their order, so
// once the marker has been matched, the receiver knows of the block.
#include "coll/sparse_exchange.hpp"

#include <list>
#include <optional>

#include "coll/combine.hpp"
#include "coll/operations.hpp"
#include "coll/select/selection.hpp"

namespace chorus {
namespace {

/// From here on, a copy costs more than a marker.
constexpr Count long_block = 16 * KiB;

class SparseExchange : Pinned {
public:
    /// Each exchange has a tag of its own, so a rank that is a call ahead disturbs nobody.
    explicit SparseExchange(Comm& comm)
        : comm_(comm),
          worker_(comm.worker),
          anyone_{comm.context(Channel::collective), any_source, Selection::of(comm).next_tag(Selection::internal)},
          own_{anyone_.context, comm.rank(), anyone_.tag} {}

    /// Only a failure leaves anything under way.
    ~SparseExchange() {
        // A sender that has offered its memory to a card or a GPU waits for an answer, even when it is aborted.
        for (Incoming& block : incoming_) {
            if (block.message && !block.receive)
                block.receive.emplace(worker_, anyone_, Buffer()).accept(*block.message);
        }
        const auto stop = [&](Operation& operation) {
            if (!operation.done()) operation.abort(comm_.failure != 0 ? comm_.failure : code_of(Err::other));
            wait_for(worker_, operation);
        };
        for (Send& send : synchronous_) stop(send);
        for (Send& send : sends_) stop(send);
        for (Incoming& block : incoming_) {
            if (block.receive) stop(*block.receive);
        }
        if (barrier_ && barrier_->active()) barrier_->abandon(worker_);
    }

    /// Sends the blocks, and returns those that are coming, with only their sizes.
    PoolVector<SparseBlock> discover(std::span<const SparseBlock> outgoing) {
        if (comm_.size() <= most_ranks_to_count && !comm_.inter()) {
            discover_by_counting(outgoing);
        } else {
            discover_by_nbx(outgoing);
        }
        PoolVector<SparseBlock> blocks;
        blocks.reserve(incoming_.size());
        for (const Incoming& block : incoming_) blocks.push_back({block.source, {nullptr, block.size}});
        return blocks;
    }

    /// Puts each block in its place. With no places, it drops them.
    void deliver(std::span<const SparseBlock> places) {
        std::size_t index = 0;
        for (Incoming& block : incoming_) {
            const Buffer place = places.empty() ? Buffer() : places[index++].data;
            if (block.message) {
                block.receive.emplace(worker_, anyone_, place).accept(*block.message);
            } else {
                place.unpack(block.copy.data());
            }
        }
        for (const Send& send : sends_) complete(send);
        if (!places.empty()) complete_receives();
    }

private:
    struct Incoming {
        explicit Incoming(Unexpected::Owned taken)
            : source(taken->envelope.source), size(taken->size), message(std::move(taken)) {}

        Rank source;
        Count size;
        Unexpected::Owned message;  ///< Null if it has been received into `copy`.
        Scratch copy;
        std::optional<Receive> receive;
    };

    template <class T>
    using PoolList = std::list<T, PoolAllocator<T>>;

    void discover_by_counting(std::span<const SparseBlock> outgoing) {
        PoolVector<std::uint32_t> counts(comm_.size());
        for (const auto& [rank, data] : outgoing) {
            ++counts[rank];
            sends_.emplace_back(comm_.endpoint_at(rank), own_, data).start();
        }
        const auto [array, sum] = Numbers(OpKind::sum, std::span(counts));
        run_blocking(comm_, coll::allreduce, {.bytes = bytes_of_all(counts).size()}, array, array, sum);
        while (incoming_.size() < counts[comm_.rank()]) {
            wait([&] { return has_message(); });
            incoming_.emplace_back(worker_.unexpected.take(anyone_));
        }
        sort_by_source();
    }

    void discover_by_nbx(std::span<const SparseBlock> outgoing) {
        barrier_ = make_request<Selection::internal>(comm_, coll::barrier, {}, false, {});
        for (const auto& [rank, data] : outgoing) {
            const bool is_long = data.size() >= long_block;
            if (is_long) sends_.emplace_back(comm_.endpoint_at(rank), own_, data).start();
            synchronous_.emplace_back(comm_.endpoint_at(rank), own_, is_long ? Buffer() : data, true).start();
        }
        for (const Send& send : synchronous_) match_messages_until(send);
        barrier_->start();
        match_messages_until(barrier_->operation());
        barrier_->collect();
        complete_receives();
        sort_by_source();
        for (auto block = incoming_.begin(); block != incoming_.end(); ++block) {
            if (block->message) incoming_.erase(std::next(block));  // Its marker.
        }
    }

    void match_messages_until(const Operation& operation) {
        while (true) {
            wait([&] { return operation.done() || has_message(); });
            if (!has_message()) return complete(operation);
            Incoming& block = incoming_.emplace_back(worker_.unexpected.take(anyone_));
            if (block.size >= long_block) continue;
            block.copy = Scratch(block.size);
            block.receive.emplace(worker_, anyone_, Buffer(block.copy.data(), block.size)).accept(*block.message);
            block.message.reset();
        }
    }

    void sort_by_source() {
        incoming_.sort([](const Incoming& left, const Incoming& right) { return left.source < right.source; });
    }

    [[nodiscard]] bool has_message() const { return worker_.unexpected.peek(anyone_) != nullptr; }

    void wait(auto done) {
        wait_until(
            worker_, [&] { return done() || comm_.failure != 0; },
            [&](Needs& needs) { needs.add(comm_, anyone_.tag); });
        comm_.require_intact();
    }

    void complete(const Operation& operation) {
        wait([&] { return operation.done(); });
        if (operation.status.error != 0) throw error_with(operation.status.error);
    }

    void complete_receives() {
        for (const Incoming& block : incoming_) {
            if (block.receive) complete(*block.receive);
        }
    }

    Comm& comm_;
    Worker& worker_;
    const Envelope anyone_;
    const Envelope own_;
    Ref<Request> barrier_;
    PoolList<Send> sends_;
    PoolList<Send> synchronous_;
    PoolList<Incoming> incoming_;
};

}  // namespace

void sparse_exchange(Comm& comm, std::span<const SparseBlock> outgoing, const PlaceBlocks& place) {
    comm.require_intact();
    const InProgress in_progress(comm.worker);
    SparseExchange exchange(comm);
    PoolVector<SparseBlock> incoming = exchange.discover(outgoing);
    try {
        place(incoming);
    } catch (const std::exception&) {
        exchange.deliver({});
        throw;
    }
    exchange.deliver(incoming);
}

std::map<Rank, std::vector<std::byte>> sparse_exchange(Comm& comm, const std::map<Rank, Buffer>& outgoing) {
    std::vector<SparseBlock> blocks;
    blocks.reserve(outgoing.size());
    for (const auto& [rank, data] : outgoing) blocks.push_back({rank, data});
    std::map<Rank, std::vector<std::byte>> by_source;
    sparse_exchange(comm, blocks, [&](std::span<SparseBlock> incoming) {
        for (auto& [source, data] : incoming) {
            by_source[source].resize(data.size());
            data = bytes_of_all(by_source[source]);
        }
    });
    return by_source;
}

}  // namespace chorus
