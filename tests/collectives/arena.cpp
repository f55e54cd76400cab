// Collectives when shared memory is short. It needs CHORUS_LOG=coll, which tells when that has run out.
#include <algorithm>

#include "collectives/forcing.hpp"
#include "collectives/trial.hpp"

using namespace test;

namespace {

/// More communicators than can have large cells at once, with the operation's shared algorithm forced.
class Crowd {
public:
    explicit Crowd(const Operation& operation) : operation_(operation) {
        for (MPI_Comm& comm : comms_) {
            MPI_Comm_dup(MPI_COMM_WORLD, &comm);
            force(comm, operation.name, "shared");
        }
    }
    ~Crowd() {
        for (MPI_Comm& comm : comms_) MPI_Comm_free(&comm);
        MPI_Barrier(MPI_COMM_WORLD);
    }

    /// Each says whether any communicator has had to use messages.
    bool run_in_turn(const Plan& plan, Form form) {
        return runs_short([&] {
            for (MPI_Comm comm : comms_) {
                operation_.trial(comm, plan)->run(form);
                MPI_Barrier(MPI_COMM_WORLD);  // The last rank to finish gives the memory back.
            }
        });
    }

    /// Rank 0, which takes the memory, starts them all before another rank starts any.
    bool run_at_once(const Plan& plan) {
        return runs_short([&] {
            std::vector<std::unique_ptr<Trial>> trials;
            std::vector<MPI_Request> requests;
            if (rank != 0) MPI_Barrier(MPI_COMM_WORLD);
            for (MPI_Comm comm : comms_) {
                trials.push_back(operation_.trial(comm, plan));
                trials.back()->load();
                trials.back()->call(Form::nonblocking, &requests.emplace_back());
            }
            if (rank == 0) MPI_Barrier(MPI_COMM_WORLD);
            MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
            for (const auto& trial : trials) trial->check();
            MPI_Barrier(MPI_COMM_WORLD);
        });
    }

private:
    static bool runs_short(const std::function<void()>& action) {
        int refused = standard_error_of(action).find("shared memory for collectives is used up") != std::string::npos;
        MPI_Bcast(&refused, 1, MPI_INT, 0, MPI_COMM_WORLD);
        return refused != 0;
    }

    const Operation& operation_;
    std::array<MPI_Comm, 48> comms_{};
};

}  // namespace

CASE(communicators_and_requests_take_turns_at_the_memory) {
    Crowd crowd(operation_named("allgather"));
    for (const Form form : forms) CHECK(!crowd.run_in_turn({.length = 100}, form));
}

CASE(messages_take_over_only_while_there_is_no_memory) {
    for (const Operation& operation : operations()) {
        if (operation.name == "barrier" || std::ranges::count(algorithms_of(operation.name), "shared") == 0) continue;
        Crowd crowd(operation);
        CHECK(!crowd.run_in_turn({.length = 100}, Form::nonblocking));
        for (const int length : {100, 1000}) {
            const Plan plan{.length = length,
                            .root = length,
                            .in_place = length > 100 && operation.has(Operation::in_place),
                            .combine = length > 100 ? Combine::ordered : Combine::predefined};
            context = describe(operation, plan);
            CHECK(crowd.run_at_once(plan));
        }
        CHECK(!crowd.run_in_turn({.length = 100}, Form::nonblocking));
    }
}
