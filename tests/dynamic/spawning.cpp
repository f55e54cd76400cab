// Spawning, and communicators among several jobs. The children run `visitor`.
#include <fcntl.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include "dynamic/helpers.hpp"
#include "support/latecomer.hpp"

using test::rank;
using test::size;

namespace {

MPI_Comm spawn(std::vector<const char*> arguments, int ranks, MPI_Comm parents = MPI_COMM_WORLD,
               MPI_Info info = MPI_INFO_NULL) {
    MPI_Comm children;
    arguments.push_back(nullptr);
    MPI_Comm_spawn(VISITOR, const_cast<char**>(arguments.data()), ranks, info, 0, parents, &children,
                   MPI_ERRCODES_IGNORE);
    return children;
}

/// What a child that was told to "describe" itself says.
std::string description(MPI_Comm children, int child) {
    char line[1000] = "";
    MPI_Recv(line, sizeof line, MPI_CHAR, child, 0, children, MPI_STATUS_IGNORE);
    return line;
}

void wait_for_children_to_end() {
    siginfo_t child{};
    for (int waits = 0; waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0; ++waits) {
        CHECK(waits < 30'000);  // A zombie would stay for ever.
        int flag = 0;
        MPI_Iprobe(0, 0, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
        usleep(1000);
    }
}

int mappings() {
    int lines = 0;
    FILE* maps = std::fopen("/proc/self/maps", "r");
    for (int letter = 0; maps != nullptr && (letter = std::fgetc(maps)) != EOF;) lines += letter == '\n';
    if (maps != nullptr) std::fclose(maps);
    return lines;
}

}  // namespace

CASE(parents_and_children_talk_and_merge) {
    MPI_Comm parent = MPI_COMM_SELF;
    MPI_Comm_get_parent(&parent);
    CHECK(parent == MPI_COMM_NULL);

    MPI_Comm children = spawn({"talk"}, 3);
    CHECK_EQ(remote_size_of(children), 3);
    CHECK(all_pairs_talk(children));
    MPI_Comm all;
    MPI_Intercomm_merge(children, 0, &all);
    CHECK_EQ(rank_in(all), rank);
    MPI_Comm_disconnect(&children);
    CHECK(all_pairs_talk(all));
    MPI_Comm_disconnect(&all);
}

CASE(children_do_not_hold_the_parents_pipes_open) {
    int ends[2];
    CHECK_EQ(pipe2(ends, O_NONBLOCK), 0);
    MPI_Comm children = spawn({"talk"}, 1);
    close(ends[1]);
    char letter = 0;
    CHECK_EQ(read(ends[0], &letter, 1), 0);
    close(ends[0]);
    CHECK(all_pairs_talk(children));
    MPI_Comm all;
    MPI_Intercomm_merge(children, 0, &all);
    MPI_Comm_disconnect(&children);
    CHECK(all_pairs_talk(all));
    MPI_Comm_disconnect(&all);
}

CASE(several_commands_with_their_own_keys) {
    const std::string path = VISITOR;
    const std::string folder = path.substr(0, path.rfind('/'));
    const Info first{{"wdir", "/usr"}, {"soft", "7:0:-3,3"}, {"env", "GIFT=a b\nOTHER=c"}};
    const Info second{{"path", "/nowhere:" + folder}, {"wdir", "/"}, {"mpi_initial_errhandler", "mpi_errors_return"}};
    const char* commands[] = {VISITOR, "visitor"};
    const char* first_arguments[] = {"describe", ":", "\\:", "", "-n 2", nullptr};
    const char* second_arguments[] = {"describe", nullptr};
    const char** arguments[] = {first_arguments, second_arguments};
    const int counts[] = {2, 1};
    const MPI_Info infos[] = {first.handle, second.handle};
    std::vector<int> codes(3, -1);
    MPI_Comm children;
    if (rank == size - 1) {
        MPI_Comm_spawn_multiple(2, const_cast<char**>(commands), const_cast<char***>(arguments), counts, infos, rank,
                                MPI_COMM_WORLD, &children, codes.data());
    } else {
        MPI_Comm_spawn_multiple(-1, nullptr, nullptr, nullptr, nullptr, size - 1, MPI_COMM_WORLD, &children,
                                codes.data());
    }
    CHECK(codes == (std::vector<int>{MPI_SUCCESS, MPI_ERR_SPAWN, MPI_SUCCESS}));
    CHECK_EQ(remote_size_of(children), 2);
    if (rank == 0) {
        CHECK_EQ(description(children, 0), "MPI_COMM_PARENT program 0 in /usr gift a b fatal [:][\\:][][-n 2]");
        CHECK_EQ(description(children, 1), "MPI_COMM_PARENT program 1 in / gift none returns ");
    }
    MPI_Comm_disconnect(&children);
}

CASE(every_rank_hears_of_a_failure) {
    const test::ErrorsReturn errors_return;
    MPI_Comm children = MPI_COMM_SELF;
    std::vector<int> codes;
    const auto attempt = [&](const char* command, int ranks = 2, MPI_Info info = MPI_INFO_NULL) {
        codes.assign(3, -1);
        return MPI_Comm_spawn(command, MPI_ARGV_NULL, ranks, info, 0, MPI_COMM_WORLD, &children, codes.data());
    };
    const std::vector<int> two_failures{MPI_ERR_SPAWN, MPI_ERR_SPAWN, -1};
    CHECK_ERROR(attempt("no-such-program"), MPI_ERR_SPAWN, "'no-such-program', but no such program");
    CHECK(codes == two_failures && children == MPI_COMM_NULL);
    CHECK_ERROR(attempt("true"), MPI_ERR_SPAWN, "ended with status 0 before it called MPI_Init");
    CHECK_ERROR(attempt("false"), MPI_ERR_SPAWN, "ended with status 1 before it called MPI_Init");
    CHECK(codes == two_failures);
    CHECK_ERROR(attempt(VISITOR, 2, Info{{"arch", "abacus"}}.handle), MPI_ERR_SPAWN, "ended with status");
    CHECK_ERROR(attempt(VISITOR, 2, Info{{"soft", "3:9"}}.handle), MPI_ERR_SPAWN, "soft '3:9'");
    CHECK_ERROR(attempt(VISITOR, 2, Info{{"soft", "1:x"}}.handle), MPI_ERR_INFO_VALUE, "'1:x'");
    CHECK_ERROR(attempt(VISITOR, -1), MPI_ERR_ARG, "maxprocs is -1");
}

CASE(jobs_that_have_not_met_join_through_their_parents) {
    MPI_Comm elder = spawn({"elder"}, 2);
    MPI_Comm younger = spawn({"younger"}, 2);
    MPI_Comm with_elder;
    MPI_Comm with_younger;
    MPI_Comm between;
    MPI_Comm all;
    MPI_Intercomm_merge(elder, 0, &with_elder);
    MPI_Intercomm_merge(younger, 0, &with_younger);
    MPI_Intercomm_create(with_elder, 0, with_younger, size, 5, &between);
    CHECK(all_pairs_talk(between));
    MPI_Intercomm_merge(between, 0, &all);
    CHECK_EQ(size_of(all), size + 4);
    CHECK(all_pairs_talk(all));
    CHECK(odd_and_even_ranks_talk(all));
    for (MPI_Comm* comm : {&all, &between, &with_younger, &with_elder, &younger, &elder}) MPI_Comm_disconnect(comm);
}

CASE(children_spawn_and_finalize_while_connected) {
    MPI_Comm children = spawn({"forebear", "2"}, 1);
    int generations = 0;
    MPI_Bcast(&generations, 1, MPI_INT, 0, children);
    CHECK_EQ(generations, 3);
}

CASE(hundreds_in_a_row_leave_nothing) {
    const auto spawn_some = [](int count) {
        for (int i = 0; i < count; ++i) {
            MPI_Comm child = spawn({i % 2 == 0 ? "disconnect" : "free"}, 1, MPI_COMM_SELF);
            MPI_Barrier(child);
            i % 2 == 0 ? MPI_Comm_disconnect(&child) : MPI_Comm_free(&child);
        }
        wait_for_children_to_end();
    };
    spawn_some(10);
    const int descriptors = entries_in("/proc/self/fd");
    const int mapped = mappings();
    const std::size_t heap = mallinfo2().uordblks;
    spawn_some(200);
    // The last few jobs may still be on record, and the C library keeps some threads' stacks and heaps.
    CHECK(entries_in("/proc/self/fd") <= descriptors + 12);
    CHECK(mappings() <= mapped + 60);
    CHECK(mallinfo2().uordblks <= heap + 200 * 1024);
}

CASE(spawning_waits_for_every_parent) {
    MPI_Comm children;
    test::check_waits_for(size - 1, "MPI_Comm_spawn", [&] { children = spawn({"disconnect"}, 1); });
    MPI_Barrier(children);
    test::check_waits_for(size - 1, "MPI_Comm_disconnect", [&] { MPI_Comm_disconnect(&children); });
}
