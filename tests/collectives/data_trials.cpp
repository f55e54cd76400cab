// Trials of the collectives that move data.
#include "collectives/trial.hpp"

namespace test {
namespace {

constexpr int everyone = -1;

/// That it holds ranks back is a test of its own.
struct Barrier : Trial {
    using Trial::Trial;
    void fill_and_expect() override {}
    void call(Form form, MPI_Request* request) override {
        if (form == Form::blocking) MPI_Barrier(team.comm);
        if (form == Form::nonblocking) MPI_Ibarrier(team.comm, request);
        if (form == Form::persistent) MPI_Barrier_init(team.comm, MPI_INFO_NULL, request);
    }
};

struct Bcast : Trial {
    Bcast(MPI_Comm comm, const Plan& plan) : Trial(comm, plan) {
        if (root() != MPI_PROC_NULL) receive = Side(Side::uniform, {plan.length}, choice(1));
    }
    void fill_and_expect() override {
        if (root_process() == rank) receive.fill(0, content(rank, everyone));
        if (root() >= 0) receive.expect(0, content(root_process(), everyone));
    }
    void call(Form form, MPI_Request* request) override {
        CALL_IN_FORM(Bcast, Ibcast, PLAIN(receive), root(), team.comm);
    }
};

/// Where each process has one block, and some have everyone's.
struct OneAndAll : Trial {
    OneAndAll(MPI_Comm comm, const Plan& plan, Side::Shape shape) : Trial(comm, plan), shape(shape) {}

    [[nodiscard]] int length_of(int process) const {
        return shape == Side::uniform ? plan.length : ragged_length(process, everyone);
    }
    [[nodiscard]] Side own_block(bool in_place) const {
        return in_place ? Side::in_place() : Side(Side::uniform, {length_of(rank)}, choice(1));
    }
    [[nodiscard]] Side all_blocks() const {
        std::vector<int> lengths;
        lengths.reserve(team.partners.size());
        for (const int process : team.partners) lengths.push_back(length_of(process));
        return {shape, lengths, choice(2)};
    }
    void fill_own_block() {
        send.buffer == MPI_IN_PLACE ? receive.fill(team.rank, content(rank, everyone))
                                    : send.fill(0, content(rank, everyone));
    }
    void expect_all_blocks() {
        for (int block = 0; const int process : team.partners) receive.expect(block++, content(process, everyone));
    }

    const Side::Shape shape;
};

struct Gather : OneAndAll {
    Gather(MPI_Comm comm, const Plan& plan, Side::Shape shape) : OneAndAll(comm, plan, shape) {
        if (root() >= 0) send = own_block(plan.in_place && root_process() == rank);
        if (root_process() == rank) receive = all_blocks();
    }
    void fill_and_expect() override {
        if (root() >= 0) fill_own_block();
        if (root_process() == rank) expect_all_blocks();
    }
    void call(Form form, MPI_Request* request) override {
        if (shape == Side::uniform) CALL_IN_FORM(Gather, Igather, PLAIN(send), PLAIN(receive), root(), team.comm);
        if (shape == Side::spread) CALL_IN_FORM(Gatherv, Igatherv, PLAIN(send), SPREAD(receive), root(), team.comm);
    }
};

struct Scatter : OneAndAll {
    Scatter(MPI_Comm comm, const Plan& plan, Side::Shape shape) : OneAndAll(comm, plan, shape) {
        if (root() >= 0) receive = own_block(plan.in_place && root_process() == rank);
        if (root_process() == rank) send = all_blocks();
    }
    void fill_and_expect() override {
        if (root() >= 0 && receive.buffer != MPI_IN_PLACE) receive.expect(0, content(root_process(), rank));
        if (root_process() != rank) return;
        for (int block = 0; const int process : team.partners) send.fill(block++, content(rank, process));
    }
    void call(Form form, MPI_Request* request) override {
        if (shape == Side::uniform) CALL_IN_FORM(Scatter, Iscatter, PLAIN(send), PLAIN(receive), root(), team.comm);
        if (shape == Side::spread) CALL_IN_FORM(Scatterv, Iscatterv, SPREAD(send), PLAIN(receive), root(), team.comm);
    }
};

struct Allgather : OneAndAll {
    Allgather(MPI_Comm comm, const Plan& plan, Side::Shape shape) : OneAndAll(comm, plan, shape) {
        send = own_block(plan.in_place);
        receive = all_blocks();
    }
    void fill_and_expect() override {
        fill_own_block();
        expect_all_blocks();
    }
    void call(Form form, MPI_Request* request) override {
        if (shape == Side::uniform) CALL_IN_FORM(Allgather, Iallgather, PLAIN(send), PLAIN(receive), team.comm);
        if (shape == Side::spread) CALL_IN_FORM(Allgatherv, Iallgatherv, PLAIN(send), SPREAD(receive), team.comm);
    }
};

struct Alltoall : Trial {
    Alltoall(MPI_Comm comm, const Plan& plan, Side::Shape shape) : Trial(comm, plan), shape(shape) {
        std::vector<int> outgoing;
        std::vector<int> incoming;
        for (const int process : team.partners) {
            outgoing.push_back(length_between(rank, process));
            incoming.push_back(length_between(process, rank));
        }
        send = plan.in_place ? Side::in_place() : Side(shape, outgoing, choice(1));
        receive = Side(shape, incoming, choice(2));
    }
    [[nodiscard]] int length_between(int from, int to) const {
        if (shape == Side::uniform) return plan.length;
        return plan.in_place ? ragged_length(std::min(from, to), std::max(from, to)) : ragged_length(from, to);
    }
    void fill_and_expect() override {
        for (int block = 0; const int process : team.partners) {
            (plan.in_place ? receive : send).fill(block, content(rank, process));
            receive.expect(block++, content(process, rank));
        }
    }
    void call(Form form, MPI_Request* request) override {
        if (shape == Side::uniform) CALL_IN_FORM(Alltoall, Ialltoall, PLAIN(send), PLAIN(receive), team.comm);
        if (shape == Side::spread) CALL_IN_FORM(Alltoallv, Ialltoallv, SPREAD(send), SPREAD(receive), team.comm);
        if (shape == Side::mixed) CALL_IN_FORM(Alltoallw, Ialltoallw, MIXED(send), MIXED(receive), team.comm);
    }

    const Side::Shape shape;
};

}  // namespace

std::vector<Operation> data_operations() {
    using enum Operation::Trait;
    return {{"barrier", 0, trial_of<Barrier>},
            {"bcast", rooted, trial_of<Bcast>},
            {"gather", rooted | in_place, trial_of<Gather, Side::uniform>},
            {"gatherv", rooted | in_place, trial_of<Gather, Side::spread>},
            {"scatter", rooted | in_place, trial_of<Scatter, Side::uniform>},
            {"scatterv", rooted | in_place, trial_of<Scatter, Side::spread>},
            {"allgather", all_pairs | in_place, trial_of<Allgather, Side::uniform>},
            {"allgatherv", all_pairs | in_place, trial_of<Allgather, Side::spread>},
            {"alltoall", all_pairs | in_place, trial_of<Alltoall, Side::uniform>},
            {"alltoallv", all_pairs | in_place, trial_of<Alltoall, Side::spread>},
            {"alltoallw", all_pairs | in_place, trial_of<Alltoall, Side::mixed>}};
}

}  // namespace test
