#include "machine/trial.hpp"

#include <numeric>

#include "comm/topology.hpp"
#include "machine/heap.hpp"

namespace chorus::simulation {

namespace {

/// Stands for the receiver of a block that is the same for all.
constexpr PeerId anyone = -1;

/// What a buffer holds where nothing has been received.
constexpr std::uint64_t blank = 0x5555'5555'5555'5555;

/// A reduction's operands repeat after this prime number of words, which bounds the work of the serial reference.
constexpr Count operand_period = 61;

Words block(PeerId from, PeerId to, Count words) {
    Words data(words);
    const std::uint64_t first = mix(from, to);
    for (Count i = 0; i < words; ++i) data[i] = first + i * 0x9e37'79b9'7f4a'7c15;
    return data;
}

std::uint64_t operand(PeerId from, Count index) { return mix(from, index % operand_period) | 1; }

/// A word stands for the map x -> low * x + high. Composing those is associative, but does not commute.
std::uint64_t compose(std::uint64_t first, std::uint64_t then) {
    const auto scale = static_cast<std::uint32_t>(then);
    const std::uint64_t shift = scale * (first >> 32) + (then >> 32);
    return shift << 32 | static_cast<std::uint32_t>(scale * first);
}

/// Joins the blocks that `block_for` gives for each index below `count`, and returns their sizes.
std::vector<Count> join_blocks(Words& whole, int count, auto block_for) {
    std::vector<Count> sizes;
    for (int index = 0; index < count; ++index) {
        const Words next = block_for(index);
        whole.insert(whole.end(), next.begin(), next.end());
        sizes.push_back(std::ssize(next));
    }
    return sizes;
}

std::vector<Buffer> cut(const Words& whole, const std::vector<Count>& sizes) {
    std::vector<Buffer> buffers;
    const std::uint64_t* next = whole.data();
    buffers.reserve(sizes.size());
    for (const Count size : sizes) buffers.push_back(bytes_of_all(std::span(std::exchange(next, next + size), size)));
    return buffers;
}

Array array_of(Words& words) {
    return {reinterpret_cast<std::byte*>(words.data()), std::ssize(words), &datatype(Basic::uint64_t)};
}

template <class Typed>
const Typed& as(const AnyCatalog& operation, const Typed& /*one of the same type*/) {
    return static_cast<const Typed&>(operation);
}

}  // namespace

Trial::Trial(Comm& comm, const AnyCatalog& operation, const Variant& variant)
    : comm_(comm), operation_(operation), variant_(variant), self_((*comm.group)[comm.rank()]) {
    const Uncharged programs_own;
    variant_.in_place &= !comm.inter();
    const bool in_roots_group = !comm.inter() || (*comm.group)[0] < (*comm.partners)[0];
    root_ = variant.root % (in_roots_group ? comm.size() : comm.partners->size());
    is_root_ = in_roots_group && root_ == comm.rank();
    serves_root_ = !comm.inter() || !in_roots_group;
    if (!serves_root_) root_ = is_root_ ? chorus::root : proc_null;
    if (operation.sized) key_.bytes = variant.words * Count{sizeof(std::uint64_t)};

    if (is("barrier")) {
        bind(coll::barrier);
    } else if (is("bcast")) {
        prepare_bcast();
    } else if (is("gather") || is("allgather")) {
        prepare_gather(is("allgather"));
    } else if (is("scatter")) {
        prepare_scatter();
    } else if (is("alltoall")) {
        prepare_alltoall();
    } else if (is("neighbor")) {
        prepare_neighbors();
    } else if (is("reduce") || is("allreduce") || is("scan") || is("exscan")) {
        prepare_reduction();
    } else {
        fail(Err::other, "the simulator has no reference for {}", operation.name);
    }
}

template <class... Arguments>
void Trial::bind(const Catalog<Arguments...>& operation, const std::type_identity_t<Arguments>&... arguments) {
    call_ = [this, &operation, arguments...](bool blocking) -> Ref<Request> {
        if (!blocking) return make_request(comm_, operation, key_, false, {}, arguments...);
        run_blocking<Selection::blocking>(comm_, operation, key_, arguments...);
        return {};
    };
}

/// Symmetric, as an all-to-all in place needs.
Count Trial::block_words(PeerId one, PeerId other) const {
    const bool may_differ = operation_.name.ends_with('v') || operation_.name.ends_with('w');
    if (variant_.empty_one_in == 0 || !may_differ) return variant_.words;
    const std::uint64_t lot = mix(std::min(one, other), std::max(one, other));
    return lot % variant_.empty_one_in == 0 ? 0 : variant_.words + static_cast<Count>(lot >> 63);
}

void Trial::prepare_bcast() {
    if (is_root_) {
        sent = block(self_, anyone, variant_.words);
    } else if (serves_root_) {
        expected = block((*comm_.partners)[root_], anyone, variant_.words);
        received.assign(expected.size(), blank);
    }
    bind(coll::bcast, bytes_of_all(is_root_ ? sent : received), root_);
}

void Trial::prepare_gather(bool to_all) {
    const Group& partners = *comm_.partners;
    if (to_all || serves_root_) sent = block(self_, anyone, block_words(self_, anyone));
    Buffer own = bytes_of_all(sent);
    Blocks all;
    if (to_all || is_root_) {
        const std::vector<Count> sizes = join_blocks(expected, partners.size(), [&](Rank rank) {
            return block(partners[rank], anyone, block_words(partners[rank], anyone));
        });
        received.assign(expected.size(), blank);
        incoming_ = cut(received, sizes);
        all = Blocks(incoming_.data());
        if (variant_.in_place) copy(std::exchange(own, all[comm_.rank()]), all[comm_.rank()]);
    }
    if (to_all) return bind(as(operation_, coll::allgather), own, all);
    bind(as(operation_, coll::gather), own, all, root_);
}

void Trial::prepare_scatter() {
    const Group& partners = *comm_.partners;
    const auto block_for = [&](PeerId to) { return block(anyone, to, block_words(to, anyone)); };
    const bool stays = is_root_ && variant_.in_place;
    if (serves_root_ && !stays) expected = block_for(self_);
    received.assign(expected.size(), blank);
    if (is_root_) {
        outgoing_ = cut(sent, join_blocks(sent, partners.size(), [&](Rank rank) { return block_for(partners[rank]); }));
    }
    const Blocks all = is_root_ ? Blocks(outgoing_.data()) : Blocks();
    bind(as(operation_, coll::scatter), all, stays ? all[root_] : bytes_of_all(received), root_);
}

void Trial::prepare_alltoall() {
    const Group& partners = *comm_.partners;
    const auto between = [&](PeerId from, PeerId to) { return block(from, to, block_words(from, to)); };
    join_blocks(sent, partners.size(), [&](Rank rank) { return between(self_, partners[rank]); });
    const std::vector<Count> sizes =
        join_blocks(expected, partners.size(), [&](Rank rank) { return between(partners[rank], self_); });
    received = variant_.in_place ? sent : Words(expected.size(), blank);
    incoming_ = cut(received, sizes);
    outgoing_ = cut(sent, sizes);
    key_.in_place = variant_.in_place;
    const Blocks incoming(incoming_.data());
    bind(as(operation_, coll::alltoall), variant_.in_place ? incoming : Blocks(outgoing_.data()), incoming);
}

void Trial::prepare_neighbors() {
    const std::vector<Rank>& neighbors = comm_.topology->sources.ranks;
    const int degree = static_cast<int>(neighbors.size());
    const auto along = [&](PeerId from, int edge) {
        return block(from, is("neighbor_allgather") ? anyone : edge, block_words(from, anyone));
    };
    outgoing_ = cut(sent, join_blocks(sent, degree, [&](int edge) { return along(self_, edge); }));
    // What a neighbour sends downwards comes from above.
    const std::vector<Count> sizes = join_blocks(expected, degree, [&](int edge) {
        return neighbors[edge] != proc_null ? along((*comm_.group)[neighbors[edge]], edge ^ 1) : Words(1, blank);
    });
    received.assign(expected.size(), blank);
    incoming_ = cut(received, sizes);
    bind(as(operation_, coll::neighbor_alltoall), Blocks(outgoing_.data()), Blocks(incoming_.data()));
}

/// Words [first, first + count) of the reduction over the first `ranks` partners.
Words Trial::reduced(int ranks, Count first, Count count) const {
    Words result(count);
    for (Count i = 0; i < std::min(count, operand_period); ++i) {
        result[i] = operand((*comm_.partners)[0], first + i);
        for (Rank rank = 1; rank < ranks; ++rank) {
            const std::uint64_t next = operand((*comm_.partners)[rank], first + i);
            result[i] = variant_.ordered ? compose(result[i], next) : result[i] + next;
        }
    }
    for (Count i = operand_period; i < count; ++i) result[i] = result[i - operand_period];
    return result;
}

void Trial::prepare_reduction() {
    op_ = variant_.ordered ? make<Op>() : Ref<Op>(Object::find<Op>(static_cast<Number>(OpKind::sum)));
    if (variant_.ordered) {
        op_->commutative = false;
        op_->callback = [](Array in, Array inout) {
            auto* words = reinterpret_cast<std::uint64_t*>(inout.base);
            for (Count i = 0; i < in.count; ++i)
                words[i] = compose(reinterpret_cast<std::uint64_t*>(in.base)[i], words[i]);
        };
    }
    key_.ordered = variant_.ordered;
    const Reduction reduction(*op_, datatype(Basic::uint64_t));
    if (is("reduce_scatter")) return prepare_reduce_scatter(reduction);

    const Count words = is("reduce") && root_ == proc_null ? 0 : variant_.words;
    for (Count i = 0; i < words; ++i) sent.push_back(operand(self_, i));
    int operands = comm_.partners->size();
    if (is("scan")) operands = comm_.rank() + 1;
    if (is("exscan")) operands = comm_.rank();
    if (is("reduce") && !is_root_) operands = 0;
    if (operands > 0) expected = reduced(operands, 0, words);
    const bool in_place = variant_.in_place && operands > 0;
    received = in_place ? sent : Words(expected.size(), blank);

    const Array input = array_of(in_place ? received : sent);
    const Array result = array_of(received);
    if (!is("reduce")) return bind(as(operation_, coll::allreduce), input, result, reduction);
    bind(coll::reduce, serves_root_ ? input : input.at(nullptr), is_root_ ? result : input.at(nullptr), reduction,
         root_);
}

void Trial::prepare_reduce_scatter(const Reduction& reduction) {
    // The arrays of an intercommunicator's groups have to be equally long.
    const int ranks = comm_.size();
    const int both = comm_.inter() ? std::lcm(ranks, comm_.partners->size()) : ranks;
    const Count each = variant_.words * (both / ranks);
    for (Rank rank = 0; rank <= ranks; ++rank) bounds_.push_back(rank * each);
    const bool uneven = variant_.empty_one_in != 0 && operation_.name == "reduce_scatter";
    for (Rank rank = 1; uneven && rank < ranks; ++rank) {
        if (rank % variant_.empty_one_in == 0) bounds_[rank] = bounds_[rank - 1];
    }

    for (Count i = 0; i < bounds_.back(); ++i) sent.push_back(operand(self_, i));
    const Count first = bounds_[comm_.rank()];
    expected = reduced(comm_.partners->size(), first, bounds_[comm_.rank() + 1] - first);
    received = variant_.in_place ? sent : Words(expected.size(), blank);
    key_.bytes = bytes_of_all(sent).size();
    bind(as(operation_, coll::reduce_scatter), array_of(variant_.in_place ? received : sent),
         array_of(received).part(0, std::ssize(expected)), reduction,
         uneven ? Partition(bounds_.data()) : Partition(each));
}

const char* Trial::obstacle(const Algorithm& algorithm) const {
    return Selection::of(comm_).obstacle(operation_, algorithm, key_);
}

const Algorithm& Trial::chosen() const { return Selection::of(comm_).choose(operation_, key_); }

void Trial::force(const Algorithm& algorithm) {
    comm_.apply_hints({{text("coll_{}", operation_.name), std::string(algorithm.name)}});
    if (&chosen() != &algorithm) fail(Err::other, "a hint has not forced {}:{}", operation_.name, algorithm.name);
}

Ref<Request> Trial::start() {
    Ref<Request> request = call_(false);
    request->start();
    return request;
}

void Trial::run() {
    if (!variant_.nonblocking) {
        call_(true);
        return;
    }
    const Ref<Request> request = start();
    wait_for(comm_.worker, request->operation());
    if (const ErrorCode error = request->collect().error; error != 0) throw error_with(error);
}

std::string Trial::mistake() const {
    const auto [wanted, found] = std::ranges::mismatch(expected, received);
    if (wanted == expected.end()) return {};
    return text("word {} of {} at rank {} is {:#x}, not {:#x}", wanted - expected.begin(), expected.size(),
                comm_.rank(), *found, *wanted);
}

}  // namespace chorus::simulation
