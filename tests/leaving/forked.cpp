// A forked child can ask questions and work by itself, and whatever it does leaves its parent's messages alone.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <vector>

#include "support/cases.hpp"

using namespace test;

namespace {

int status_of_child(auto work) {
    const pid_t child = fork();
    if (child == 0) {
        work();
        _exit(0);
    }
    int status = -1;
    CHECK_EQ(waitpid(child, &status, 0), child);
    return status;
}

}  // namespace

CASE(a_child_inherits_no_held_lock) {
    const ErrorsReturn returning;
    MPI_File file = MPI_FILE_NULL;
    const int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    MPI_File_open(MPI_COMM_SELF, ("forked." + show(getpid())).c_str(), mode, MPI_INFO_NULL, &file);
    MPI_File_set_atomicity(file, 1);
    const auto take_every_lock = [file] {
        int flag = 0;
        MPI_Iprobe(0, 0, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
        CHECK_ERROR(MPI_Comm_rank(MPI_COMM_WORLD, nullptr), MPI_ERR_ARG, "");
        CHECK_EQ(MPI_File_write_at(file, 0, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE), MPI_SUCCESS);
    };
    std::atomic<bool> finished = false;
    std::thread busy([&] {
        while (!finished) take_every_lock();
    });
    const auto ask = [&] {
        take_every_lock();
        int answer = -1;
        MPI_Comm_rank(MPI_COMM_WORLD, &answer);
        CHECK_EQ(answer, rank);
        MPI_Info_get_nkeys(MPI_INFO_ENV, &answer);
        CHECK(answer > 0);
    };
    for (int round = 0; round < 20; ++round) CHECK_EQ(status_of_child(ask), 0);
    finished = true;
    busy.join();
    MPI_File_close(&file);
}

CASE(a_child_works_alone_and_finalizes) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Barrier(comm);
    std::vector<int> values(50'000, rank);
    const int count = static_cast<int>(values.size());
    std::vector<int> received(count, -1);
    std::vector<MPI_Request> requests(2);
    MPI_Irecv(received.data(), count, MPI_INT, MPI_ANY_SOURCE, 0, comm, requests.data());
    MPI_Isend(values.data(), count, MPI_INT, (rank + 1) % size, 0, comm, &requests[1]);

    // From another rank, one of this length would wait in shared memory, which a child lets go of.
    const std::vector<int> early(3000, rank);
    MPI_Send(early.data(), 3000, MPI_INT, 0, 1, MPI_COMM_SELF);
    MPI_Probe(0, 1, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    const auto receive_early_message = [&] {
        std::vector<int> got(early.size(), -1);
        MPI_Recv(got.data(), 3000, MPI_INT, 0, 1, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        CHECK_EQ(got, early);
    };
    const auto work_alone = [&] {
        for (int round = 0; round < 2000; ++round) {
            int value = round;
            MPI_Sendrecv_replace(&value, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
            CHECK_EQ(value, round);
        }
        receive_early_message();
        if (size > 1) {
            const ErrorsReturn returning;
            CHECK_ERROR(MPI_Send(nullptr, 0, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD), MPI_ERR_OTHER,
                        "made by fork");
        }
        CHECK_EQ(MPI_Finalize(), MPI_SUCCESS);
    };
    CHECK_EQ(status_of_child(work_alone), 0);
    receive_early_message();

    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    CHECK_EQ(received, std::vector(count, (rank + size - 1) % size));
    for (int child = 0; child < size; ++child) CHECK_EQ(status_of_child([&] { MPI_Comm_free(&comm); }), 0);
    MPI_Barrier(comm);
    int flag = 1;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
    CHECK_EQ(flag, 0);
    MPI_Comm_free(&comm);
}
