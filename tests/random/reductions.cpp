// The collectives that combine data, with MPI's operations and with the program's own.
#include <algorithm>

#include "random/buffer.hpp"
#include "random/call.hpp"
#include "random/callbacks.hpp"

namespace test {
namespace {

using Combine = Value (*)(Value, Value);

Value sum(Value left, Value right) { return left + right; }
Value exclusive_or(Value left, Value right) { return left ^ right; }
Value inclusive_or(Value left, Value right) { return left | right; }

/// Each value is the map x -> high * x + low, with high odd so that nothing is forgotten. This does not commute.
Value compose(Value left, Value right) {
    const Value factor = left >> 16 | 1;
    return (factor * (right >> 16 | 1)) << 16 | ((factor * right + left) & 0xffff);
}

/// `context` points at the Combine.
void operation_with_context(void* in, void* in_out, MPI_Count count, MPI_Datatype type, void* context) {
    const std::lock_guard lock(program_mutex);
    const Layout& layout = layout_of(type);
    const Value* left = static_cast<Value*>(in);
    auto* right = static_cast<Value*>(in_out);
    for (int i = 0; i < count * layout.values; ++i) {
        const int at = layout.position(i);
        right[at] = (*static_cast<Combine*>(context))(left[at], right[at]);
    }
}

void destroy_context(void* context) {
    const std::lock_guard lock(program_mutex);
    delete static_cast<Combine*>(context);
}

template <Combine combine>
void own_operation(void* in, void* in_out, int* count, MPI_Datatype* type) {
    Combine context = combine;
    operation_with_context(in, in_out, *count, *type, static_cast<void*>(&context));
}

/// An operation, and buffers for it. Only the program's own operations take derived datatypes.
class Reduction {
    Step& step_;
    const int choice_ = step_.random.below(6);
    const bool is_own_ = choice_ >= 3;
    const Combine combine_ = std::array{sum, exclusive_or, inclusive_or, sum, compose, compose}[choice_];

public:
    /// Each process gives `units` times some length.
    Reduction(Step& step, int units, bool may_be_in_place)
        : step_(step),
          unit(step.any_length(60'000 / units)),
          length(unit * units),
          in_place(step.random.one_in(3) && may_be_in_place && intra(step.comm)),
          out(is_own_ ? any_layout(step.random, unit) : plain_layout(), length),
          in(layout_of(out.type()), length) {
        if (!is_own_) {
            op = std::array{MPI_SUM, MPI_BXOR, MPI_BOR}[choice_];
        } else if (step.random.one_in(2)) {
            MPI_Op_create(combine_ == sum ? own_operation<sum> : own_operation<compose>, combine_ == sum, &op);
        } else {
            MPIX_Op_create_x(operation_with_context, destroy_context, combine_ == sum,
                             static_cast<void*>(new Combine(combine_)), &op);
        }
    }
    Reduction(const Reduction&) = delete;
    Reduction& operator=(const Reduction&) = delete;

    ~Reduction() {
        if (is_own_) MPI_Op_free(&op);
    }

    const void* source() const { return in_place ? MPI_IN_PLACE : out.data(); }
    void fill() { (in_place ? in : out).fill(step_.data(rank, 0, length)); }

    /// Of the data of the first `count` peers.
    Values result(int count) const {
        const Group& peers = step_.comm.peers();
        Values total = step_.data(peers[0], 0, length);
        for (int i = 1; i < count; ++i) {
            const Values next = step_.data(peers[i], 0, length);
            std::transform(total.data(), total.data() + length, next.data(), total.data(), combine_);
        }
        return total;
    }

    Values result() const { return result(length_of(step_.comm.peers())); }

    const int unit, length;
    const bool in_place;
    Buffer out, in;
    MPI_Op op = MPI_OP_NULL;
};

Activity allreduce(Step& step) {
    Reduction all(step, 1, true);
    Call call(step, FORMS(Allreduce, Iallreduce), all.source(), TRIPLE(all.in), all.op);
    while (call.next_round()) {
        all.fill();
        co_await call.run();
        all.in.check(all.result());
        all.out.check();
    }
}

Activity reduce(Step& step) {
    const int root = step.random.pick(step.comm.everyone());
    Reduction all(step, 1, root == rank);
    Call call(step, FORMS(Reduce, Ireduce), all.source(), TRIPLE(all.in), all.op, step.comm.root_argument(root));
    while (call.next_round()) {
        all.fill();
        co_await call.run();
        if (root == rank) all.in.expect(all.result());
        all.in.check();
        all.out.check();
    }
}

Activity scan(Step& step) {
    const bool inclusive = step.random.one_in(2);
    const int before = step.comm.my_rank() + (inclusive ? 1 : 0);
    Reduction all(step, 1, true);
    Call call = inclusive ? Call(step, FORMS(Scan, Iscan), all.source(), TRIPLE(all.in), all.op)
                          : Call(step, FORMS(Exscan, Iexscan), all.source(), TRIPLE(all.in), all.op);
    while (call.next_round()) {
        all.fill();
        co_await call.run();
        if (before > 0) all.in.check(all.result(before));
        all.out.check();
    }
}

Activity reduce_scatter(Step& step) {
    // Both groups of an intercommunicator must give the same length, and each divides it among its own ranks.
    const int ranks = length_of(step.comm.local());
    const int units_each = step.comm.is_inter() ? length_of(step.comm.peers()) : 1;
    const bool even = step.random.one_in(2);
    Reduction all(step, ranks * units_each, false);
    std::vector<int> lengths(ranks, even ? units_each * all.unit : 0);
    Random shares(step.random.next());
    for (int i = 0; !even && i < ranks * units_each; ++i) lengths[shares.below(ranks)] += all.unit;
    std::vector<int> counts;
    int start = 0;
    for (int i = 0; i < ranks; ++i) {
        counts.push_back(all.in.elements(lengths[i]));
        if (i < step.comm.my_rank()) start += lengths[i];
    }
    Call call = even ? Call(step, FORMS(Reduce_scatter_block, Ireduce_scatter_block), all.source(), all.in.data(),
                            counts[0], all.in.type(), all.op)
                     : Call(step, FORMS(Reduce_scatter, Ireduce_scatter), all.source(), all.in.data(), counts.data(),
                            all.in.type(), all.op);
    while (call.next_round()) {
        all.fill();
        co_await call.run();
        const Values whole = all.result();
        all.in.check(Values(whole.begin() + start, whole.begin() + start + lengths[step.comm.my_rank()]));
        all.out.check();
    }
}

const bool reductions_added = add_activities({
    {"allreduce", allreduce, 5, any_comm},
    {"reduce", reduce, 3, any_comm},
    {"scan", scan, 2, intra},
    {"reduce_scatter", reduce_scatter, 3, any_comm},
});

}  // namespace
}  // namespace test
