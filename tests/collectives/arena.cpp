// Collectives when the shared memory for boards runs out. It needs CHORUS_LOG=coll, which tells when it has.
#include <algorithm>

#include "collectives/forcing.hpp"
#include "collectives/trial.hpp"

using namespace test;

namespace {

/// Makes communicators that each take a large board, up to the first that gets none.
std::vector<MPI_Comm> exhaust_arena() {
    std::vector<MPI_Comm> comms;
    for (int refused = 0; refused == 0;) {
        CHECK(comms.size() < 1000);
        MPI_Comm_dup(MPI_COMM_WORLD, &comms.emplace_back());
        force(comms.back(), "allgather", "shared");
        const auto trial = operation_named("allgather").trial(comms.back(), {.length = 100});
        MPI_Request request = MPI_REQUEST_NULL;
        trial->load();
        const std::string said = standard_error_of([&] { trial->call(Form::blocking, &request); });
        trial->check();
        refused = said.find("shared memory for collectives is used up") != std::string::npos;
        MPI_Bcast(&refused, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    return comms;
}

void free_all(std::vector<MPI_Comm>& comms) {
    for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
    MPI_Barrier(MPI_COMM_WORLD);
}

}  // namespace

CASE(freed_communicators_and_requests_give_their_memory_back) {
    MPI_Barrier(MPI_COMM_WORLD);
    std::vector<MPI_Comm> comms = exhaust_arena();
    const std::size_t at_first = comms.size();
    CHECK(at_first > 10);
    free_all(comms);
    for (std::size_t i = 0; i < at_first; ++i)
        operation_named("allgather").trial(MPI_COMM_WORLD, {.length = 100})->run(Form::persistent);
    MPI_Barrier(MPI_COMM_WORLD);
    comms = exhaust_arena();
    CHECK(comms.size() >= at_first);
    free_all(comms);
}

CASE(messages_take_over_when_there_is_no_memory) {
    std::vector<MPI_Comm> comms = exhaust_arena();
    for (const Operation& operation : operations()) {
        if (std::ranges::count(algorithms_of(operation.name), "shared") == 0) continue;
        force(comms.back(), operation.name, "shared");
        for (const int length : {1, 100, 12'000, 2}) {
            const Plan plan{.length = length, .root = length};
            context = describe(operation, plan);
            for (const Form form : forms) operation.trial(comms.back(), plan)->run(form);
        }
    }
    free_all(comms);
}
