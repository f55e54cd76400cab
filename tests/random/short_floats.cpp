// Reductions of the 16-bit floating-point types.
#include "support/short_floats.hpp"

#include "random/call.hpp"

namespace test {
namespace {

/// The operands are chosen so that nothing is rounded, and the order in which ranks are combined cannot matter.
Activity short_float_allreduce(Step& step) {
    const ShortFloats& model = short_floats()[step.random.below(2)];
    const MPI_Op op = step.random.pick({MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX});
    const int length = step.any_length(20'000);
    const bool in_place = step.random.one_in(3) && intra(step.comm);
    const auto operands_of = [&](int process) {
        std::vector<ShortFloats::Bits> operands;
        const std::array choices{model.nearest(-1), model.nearest(1), model.nearest(op == MPI_PROD ? -1 : 2)};
        for (const Value value : step.data(process, 0, length)) operands.push_back(choices[value % choices.size()]);
        return operands;
    };
    std::vector<ShortFloats::Bits> out(length), in(length);
    Call call(step, FORMS(Allreduce, Iallreduce), in_place ? MPI_IN_PLACE : out.data(), in.data(), length, model.type,
              op);
    while (call.next_round()) {
        std::ranges::copy(operands_of(rank), (in_place ? in : out).begin());
        co_await call.run();
        const Group& peers = step.comm.peers();
        auto expected = operands_of(peers[0]);
        for (int peer = 1; peer < length_of(peers); ++peer) {
            const auto next = operands_of(peers[peer]);
            for (int i = 0; i < length; ++i) expected[i] = model.combine(op, expected[i], next[i]);
        }
        CHECK(in == expected);
    }
}

const bool short_floats_added = add_activities({
    {"short_float_allreduce", short_float_allreduce, 2, any_comm},
});

}  // namespace
}  // namespace test
