// Trials of the reductions.
#include <algorithm>
#include <numeric>
#include <span>

#include "collectives/trial.hpp"

namespace test {
namespace {

Unit sum(const Unit& left, const Unit& right) { return {left[0] + right[0], left[1] + right[1], left[2] + right[2]}; }

/// Of triangular matrices, which is associative but not commutative.
Unit product(const Unit& left, const Unit& right) {
    return {left[0] * right[0], left[0] * right[1] + left[1] * right[2], left[2] * right[2]};
}

template <Unit (*combine)(const Unit&, const Unit&), class Length>
void user_function(void* in, void* inout, Length* length, MPI_Datatype* type) {
    const auto layout = std::ranges::find(Layout::all(), *type, &Layout::type);
    CHECK(layout != Layout::all().end());
    for (Length i = 0; i < *length; ++i) layout->store(inout, i, combine(layout->load(in, i), layout->load(inout, i)));
}

struct Reduction : Trial {
    /// Inputs repeat after this many units, which keeps the serial reference cheap. Being prime, it hides no offset.
    static constexpr int period = 251;

    Reduction(MPI_Comm comm, const Plan& plan) : Trial(comm, plan) {
        if (plan.combine == Combine::commutative) MPI_Op_create_c(user_function<sum, MPI_Count>, 1, &own_op);
        if (plan.combine == Combine::ordered) MPI_Op_create(user_function<product, int>, 0, &own_op);
    }

    [[nodiscard]] MPI_Op op() const { return plan.combine == Combine::predefined ? MPI_SUM : own_op; }
    [[nodiscard]] unsigned layout_choice() const {
        return plan.combine == Combine::predefined ? 0 : 1 + hash({plan.seed}) % (Layout::all().size() - 1);
    }
    [[nodiscard]] const Layout& layout() const { return Layout::pick(layout_choice()); }
    [[nodiscard]] Side array(int length) const { return {Side::array, {length}, layout_choice()}; }

    void fill_input() {
        const Content own = content(rank, 0);
        (send.buffer == MPI_IN_PLACE ? receive : send).fill(0, [&](int index) { return own(index % period); });
    }

    /// The inputs of `processes`, combined in that order, from unit `first` on.
    void expect_total(std::span<const int> processes, int first, int length) {
        std::vector<Unit> totals(std::min(length, period));
        for (const int& process : processes) {
            const Content input = content(process, 0);
            for (int index = first; Unit & total : totals) {
                const Unit next = input(index++ % period);
                total = &process == processes.data()       ? next
                        : plan.combine == Combine::ordered ? product(total, next)
                                                           : sum(total, next);
            }
        }
        receive.expect(0, [&](int index) { return index < length ? totals[index % period] : Unit{}; });
    }
};

struct Reduce : Reduction {
    Reduce(MPI_Comm comm, const Plan& plan) : Reduction(comm, plan) {
        if (root() >= 0) send = plan.in_place && root_process() == rank ? Side::in_place() : array(plan.length);
        if (root_process() == rank) receive = array(plan.length);
    }
    void fill_and_expect() override {
        if (root() >= 0) fill_input();
        if (root_process() == rank) expect_total(team.partners, 0, plan.length);
    }
    void call(Form form, MPI_Request* request) override {
        CALL_IN_FORM(Reduce, Ireduce, send.buffer, receive.buffer, plan.length * layout().elements, layout().type, op(),
                     root(), team.comm);
    }
};

enum Reach { all_ranks, up_to_own, before_own };

struct Prefix : Reduction {
    Prefix(MPI_Comm comm, const Plan& plan, Reach reach) : Reduction(comm, plan), reach(reach) {
        send = plan.in_place ? Side::in_place() : array(plan.length);
        receive = array(plan.length);
    }
    void fill_and_expect() override {
        fill_input();
        const std::size_t ranks = reach == all_ranks ? team.partners.size() : team.rank + (reach == up_to_own ? 1 : 0);
        if (ranks > 0) expect_total(std::span(team.partners).first(ranks), 0, plan.length);
    }
    void call(Form form, MPI_Request* request) override {
        if (reach == all_ranks) CALL_IN_FORM(Allreduce, Iallreduce, send.buffer, PLAIN(receive), op(), team.comm);
        if (reach == up_to_own) CALL_IN_FORM(Scan, Iscan, send.buffer, PLAIN(receive), op(), team.comm);
        if (reach == before_own) CALL_IN_FORM(Exscan, Iexscan, send.buffer, PLAIN(receive), op(), team.comm);
    }

    const Reach reach;
};

struct ReduceScatter : Reduction {
    ReduceScatter(MPI_Comm comm, const Plan& plan, bool equal) : Reduction(comm, plan), equal(equal) {
        // The groups of an intercommunicator cut arrays of one length into different numbers of parts.
        const int total_length = plan.length * static_cast<int>(team.local.size() * team.partners.size());
        for (const int process : team.local) {
            const int even = team.inter ? total_length / static_cast<int>(team.local.size()) : plan.length;
            lengths.push_back(equal ? even : ragged_length(process, 0));
        }
        if (team.inter) lengths.back() += total_length - std::reduce(lengths.begin(), lengths.end());
        for (const int length : lengths) counts.add(length * layout().elements);
        const int whole = std::reduce(lengths.begin(), lengths.end());
        send = plan.in_place ? Side::in_place() : array(whole);
        receive = array(plan.in_place ? whole : lengths[team.rank]);
    }
    void fill_and_expect() override {
        fill_input();
        expect_total(team.partners, std::reduce(lengths.begin(), lengths.begin() + team.rank), lengths[team.rank]);
    }
    void call(Form form, MPI_Request* request) override {
        if (equal) {
            CALL_IN_FORM(Reduce_scatter_block, Ireduce_scatter_block, send.buffer, receive.buffer,
                         lengths[0] * layout().elements, layout().type, op(), team.comm);
        } else {
            CALL_IN_FORM(Reduce_scatter, Ireduce_scatter, send.buffer, receive.buffer, counts, layout().type, op(),
                         team.comm);
        }
    }
    void check() override {
        receive.ignore(0, lengths[team.rank]);
        Trial::check();
    }

    const bool equal;
    std::vector<int> lengths;
    Numbers counts;
};

}  // namespace

std::vector<Operation> reduction_operations() {
    using enum Operation::Trait;
    return {{"reduce", reduces | in_place | rooted, trial_of<Reduce>},
            {"allreduce", reduces | in_place, trial_of<Prefix, all_ranks>},
            {"scan", reduces | in_place | intra_only, trial_of<Prefix, up_to_own>},
            {"exscan", reduces | in_place | intra_only, trial_of<Prefix, before_own>},
            {"reduce_scatter", reduces | in_place | all_pairs, trial_of<ReduceScatter, false>},
            {"reduce_scatter_block", reduces | in_place | all_pairs, trial_of<ReduceScatter, true>}};
}

}  // namespace test
