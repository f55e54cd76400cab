// What goes on while rank 1 is outside MPI. The ranks take turns through pipes, so a lack of progress is a hang.
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "one_sided/windows.hpp"

namespace test {
namespace {

/// Rank 0 runs some work, which begins after rank 1 has left MPI and ends before it returns.
/// Signals would be simpler than pipes, but ThreadSanitizer drops one that comes during a thread's first sleep.
class Absence {
public:
    Absence() {
        CHECK(pipe(own_) == 0);
        const int path[2] = {getpid(), own_[1]};
        int other[2] = {};
        MPI_Sendrecv(path, 2, MPI_INT, 1 - rank, 0, other, 2, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        other_ = open(("/proc/" + std::to_string(other[0]) + "/fd/" + std::to_string(other[1])).c_str(), O_WRONLY);
        CHECK(other_ >= 0);
    }
    Absence(const Absence&) = delete;
    Absence& operator=(const Absence&) = delete;
    ~Absence() {
        for (const int descriptor : {own_[0], own_[1], other_}) close(descriptor);
    }

    void during(auto work) const {
        char turn = 0;
        if (rank == 1) CHECK(write(other_, &turn, 1) == 1);
        CHECK(read(own_[0], &turn, 1) == 1);
        if (rank == 1) return;
        work();
        CHECK(write(other_, &turn, 1) == 1);
    }

private:
    int own_[2] = {};
    int other_ = -1;
};

/// The kernel's account of the progress thread, with its count of sleeps. Empty if there is no such thread.
std::string progress_thread_status() {
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
        std::string status;
        std::getline(std::ifstream(task.path() / "status"), status, '\0');
        if (status.find("chorus progress") == std::string::npos) continue;
        return status.substr(status.find("State:"), 8) + status.substr(status.find("voluntary_ctxt_switches"));
    }
    return "";
}

}  // namespace

CASE(epochs_need_no_call_by_the_target) {
    constexpr int count = 200'000;
    const Absence absence;
    for (const int flavor : flavors) {
        const Window window(flavor, count);
        absence.during([&] {
            std::vector<int> ones(count, 1), fetched(count);
            const int three = 3;
            int old = 0;
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
            MPI_Put(ones.data(), count, MPI_INT, 1, window.at(1), count, MPI_INT, window);
            MPI_Win_flush(1, window);
            MPI_Accumulate(ones.data(), count, MPI_INT, 1, window.at(1), count, MPI_INT, MPI_SUM, window);
            MPI_Fetch_and_op(ones.data(), &old, MPI_INT, 1, window.at(1), MPI_SUM, window);
            MPI_Compare_and_swap(&old, &three, fetched.data(), MPI_INT, 1, window.at(1), window);
            MPI_Win_unlock(1, window);
            CHECK(old == 2 && fetched[0] == 3);
            MPI_Win_lock_all(0, window);
            MPI_Get(fetched.data(), count, MPI_INT, 1, window.at(1), count, MPI_INT, window);
            MPI_Win_unlock_all(window);
            CHECK_EQ(fetched[count - 1], 2);
        });
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK_EQ(window[count - 1], rank == 1 ? 2 : 0);
    }
}

/// A program that has not asked for threads has not made its functions safe for them.
CASE(the_thread_runs_no_callbacks) {
    static const std::thread::id main_thread = std::this_thread::get_id();
    MPI_Op add = MPI_OP_NULL;
    MPI_Op_create(
        [](void* in, void* inout, int* /*count*/, MPI_Datatype* /*type*/) {
            CHECK(std::this_thread::get_id() == main_thread);
            *static_cast<int*>(inout) += *static_cast<int*>(in);
        },
        1, &add);
    const Absence absence;
    const Window window(MPI_WIN_FLAVOR_DYNAMIC, 1);
    int sum = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    const auto reduce = [&] { MPI_Ireduce(&size, &sum, 1, MPI_INT, add, 1, MPI_COMM_WORLD, &request); };
    if (rank == 1) reduce();
    absence.during([&] {
        reduce();
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
        MPI_Put(&size, 1, MPI_INT, 1, window.at(1), 1, MPI_INT, window);
        MPI_Win_unlock(1, window);
    });
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(sum, 4 * rank);
    MPI_Op_free(&add);
}

CASE(the_thread_starts_only_when_needed) {
    for (const int flavor : {MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_SHARED}) const Window window(flavor, 1);
    const Window alone(MPI_WIN_FLAVOR_CREATE, 1, MPI_COMM_SELF);
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "no_locks", "true");
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create_dynamic(info, MPI_COMM_WORLD, &win);
    CHECK_EQ(progress_thread_status(), "");
    MPI_Info_set(info, "no_locks", "false");
    MPI_Win_set_info(win, info);
    CHECK(!progress_thread_status().empty());
    MPI_Win_free(&win);
    MPI_Info_free(&info);
}

CASE(nonblocking_operations_need_no_calls) {
    constexpr int count = 200'000;
    const Absence absence;
    const Type scattered([](MPI_Datatype* made) { MPI_Type_vector(count / 2, 1, 2, MPI_INT, made); });
    std::vector<int> sent(count, 1 + rank), received(count), sums(count);
    MPI_Request requests[4];
    const auto begin = [&] {
        MPI_Issend(sent.data(), 1, scattered, 1 - rank, 1, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(received.data(), 1, scattered, 1 - rank, 1, MPI_COMM_WORLD, &requests[1]);
        MPI_Iallreduce(sent.data(), sums.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[2]);
        MPI_Ibarrier(MPI_COMM_WORLD, &requests[3]);
    };
    if (rank == 1) begin();
    absence.during([&] {
        begin();
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    });
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    CHECK_EQ(received[count - 2], 2 - rank);
    CHECK_EQ(sums[count - 1], 3);
}

/// It comes to rest: asleep, and with no wake-up in many of its naps' time. A thread that polls never passes.
CASE(the_thread_sleeps_when_idle) {
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(!progress_thread_status().empty());
    for (std::string before, after; before != after || !after.starts_with("State:\tS");) {
        before = progress_thread_status();
        usleep(50'000);
        after = progress_thread_status();
    }
}

}  // namespace test
