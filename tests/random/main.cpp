// Runs whole random programs, each derived from a seed. step.hpp says how they are made, and settings.hpp how to choose
// them.
#include <list>
#include <thread>

#include "random/callbacks.hpp"
#include "random/failures.hpp"
#include "random/files.hpp"
#include "random/program.hpp"
#include "random/settings.hpp"

namespace test {
namespace {

const bool level_chosen = [] {
    if (settings().threads > 1) thread_level = MPI_THREAD_MULTIPLE;
    return true;
}();

/// Which ranks share memory is the one thing that the model has to be told.
void find_nodes() {
    MPI_Comm node = MPI_COMM_NULL;
    int first = rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Bcast(&first, 1, MPI_INT, 0, node);
    MPI_Comm_free(&node);
    node_of.resize(size);
    MPI_Allgather(&first, 1, MPI_INT, node_of.data(), 1, MPI_INT, MPI_COMM_WORLD);
}

void run_program(std::uint64_t seed) {
    note_program(seed);
    std::list<Program> programs;
    for (int thread = 0; thread < settings().threads; ++thread) programs.emplace_back(seed, thread);
    {
        std::vector<std::jthread> others;
        for (auto program = std::next(programs.begin()); program != programs.end(); ++program)
            others.emplace_back(&Program::run, &*program);
        programs.front().run();
    }
    while (!programs.empty()) programs.pop_front();
    MPI_Barrier(MPI_COMM_WORLD);  // So that all ranks name the same seed when one fails.
}

}  // namespace

CASE(random_programs) {
    watch_for_failures();
    find_nodes();
    const ScratchFolder folder;
    std::jthread bystander;
    if (settings().threads > 1 && !settings().skips("queries")) bystander = std::jthread(query_under_the_mutex);
    for (int i = 0; i < settings().programs; ++i) run_program(settings().first_seed + i);
    stop_watching_for_failures();
}

}  // namespace test
