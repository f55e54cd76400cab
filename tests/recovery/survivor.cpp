// Usage: survivor SEED DEATHS [kill|replace|wait]
// Takes steps of every kind, checks the data of each call that succeeds, and repeats a step that fails on any rank.
// Meanwhile timers kill DEATHS ranks at any instruction. With "replace", the survivors spawn as many again, which may
// be killed in turn; with "wait", somebody else does the killing. The first survivor prints a sum over the first steps.
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr int summed_steps = 20;

struct State {
    long step = 0;
    long sum = 0;
    long deaths = 0;
} state;

MPI_Comm comm = MPI_COMM_NULL;
int rank = 0;
int size = 0;
int left = 0;
int right = 0;
std::mt19937 dice;  // The same on every rank.

struct Failed {};

[[noreturn]] void give_up(const std::string& why, int line) {
    std::fprintf(stderr, "survivor.cpp:%d: FAILED in step %ld on rank %d: %s\n", line, state.step, rank, why.c_str());
    MPI_Abort(MPI_COMM_WORLD, 1);
    std::abort();
}

void check_call(int code, int line) {
    if (code == MPI_SUCCESS) return;
    if (code == MPIX_ERR_PROC_FAILED || code == MPIX_ERR_PROC_FAILED_PENDING || code == MPIX_ERR_REVOKED)
        throw Failed();
    char message[MPI_MAX_ERROR_STRING];
    int length = 0;
    MPI_Error_string(code, message, &length);
    give_up(message, line);
}

#define TRY(call) check_call(call, __LINE__)
#define EXPECT(condition) ((condition) ? void() : give_up(#condition " is false", __LINE__))

/// Says whether `work` has succeeded on every rank, and none has died.
bool all_succeed(const std::function<void()>& work) {
    int succeeded = 1;
    try {
        work();
    } catch (Failed) {
        succeeded = 0;
        MPIX_Comm_revoke(comm);
    }
    return MPIX_Comm_agree(comm, &succeeded) == MPI_SUCCESS && succeeded != 0;
}

using Ints = std::vector<int>;

int some_count() { return std::array{1, 20, 1000, 10'000, 100'000}[dice() % 5]; }

Ints data_of(int owner, int count) {
    Ints data(count);
    std::iota(data.begin(), data.end(), owner * 1000 + static_cast<int>(state.step));
    return data;
}

/// Completes them all, whatever fails.
void complete(std::vector<MPI_Request> requests) {
    int error = MPI_SUCCESS;
    for (MPI_Request& request : requests) {
        int code = MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (code != MPI_SUCCESS) MPIX_Comm_revoke(comm);
        if (code == MPIX_ERR_PROC_FAILED_PENDING) code = MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
        error = std::max(error, code);
    }
    TRY(error);
}

bool messages() {
    const int count = some_count();
    const int source = dice() % 2 == 0 ? left : MPI_ANY_SOURCE;
    const bool partitioned = dice() % 3 == 0;
    return all_succeed([&] {
        const Ints sent = data_of(rank, count);
        Ints received(count);
        std::vector<MPI_Request> requests(2);
        if (partitioned) {
            TRY(MPI_Precv_init(received.data(), 1, count, MPI_INT, left, 0, comm, MPI_INFO_NULL, requests.data()));
            TRY(MPI_Psend_init(sent.data(), 1, count, MPI_INT, right, 0, comm, MPI_INFO_NULL, &requests[1]));
            TRY(MPI_Startall(2, requests.data()));
            TRY(MPI_Pready(0, requests[1]));
        } else {
            TRY(MPI_Irecv(received.data(), count, MPI_INT, source, 0, comm, requests.data()));
            TRY(MPI_Isend(sent.data(), count, MPI_INT, right, 0, comm, &requests[1]));
        }
        complete(requests);
        EXPECT(received == data_of(left, count));
    });
}

bool collectives() {
    const int count = some_count();
    const int root = static_cast<int>(dice() % size);
    return all_succeed([&] {
        Ints data = data_of(rank, count);
        TRY(MPI_Allreduce(MPI_IN_PLACE, data.data(), count, MPI_INT, MPI_MAX, comm));
        EXPECT(data == data_of(size - 1, count));
        data = data_of(rank, count);
        MPI_Request request = MPI_REQUEST_NULL;
        TRY(MPI_Ibcast(data.data(), count, MPI_INT, root, comm, &request));
        complete({request});
        EXPECT(data == data_of(root, count));
        const int each = count / 10 + 1;
        const Ints sent(std::size_t{1} * each * size, rank);
        Ints received(sent.size());
        TRY(MPI_Alltoall(sent.data(), each, MPI_INT, received.data(), each, MPI_INT, comm));
        for (int i = 0; i < each * size; ++i) EXPECT(received[i] == i / each);
    });
}

/// A communicator may come to exist on only some ranks, so they agree before they use it.
bool constructors() {
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm joined = MPI_COMM_NULL;
    MPI_Comm ring = MPI_COMM_NULL;
    const int periodic = 1;
    const auto use_them = [&] {
        int neighbors[2]{};
        TRY(MPI_Neighbor_allgather(&rank, 1, MPI_INT, neighbors, 1, MPI_INT, ring));
        EXPECT(neighbors[0] == left && neighbors[1] == right);
        int least = -1;
        TRY(MPI_Allreduce(&rank, &least, 1, MPI_INT, MPI_MIN, joined));
        EXPECT(least == 1 - rank % 2);
    };
    const bool succeeded =
        size < 2 || (all_succeed([&] {
                         TRY(MPI_Comm_split(comm, rank % 2, 0, &half));
                         TRY(MPI_Cart_create(comm, 1, &size, &periodic, 0, &ring));
                     }) &&
                     all_succeed([&] { TRY(MPI_Intercomm_create(half, 0, comm, 1 - rank % 2, 0, &joined)); }) &&
                     all_succeed(use_them));
    for (MPI_Comm* made : {&half, &joined, &ring}) {
        if (*made != MPI_COMM_NULL) MPI_Comm_free(made);
    }
    return succeeded;
}

bool one_sided() {
    const int count = some_count();
    const bool allocates = dice() % 2 == 0;
    Ints own(count + 1);
    const Ints sent = data_of(rank, count);
    const int one = 1;
    int before = -1;
    MPI_Win window = MPI_WIN_NULL;
    const bool succeeded = all_succeed([&] {
        int* memory = own.data();
        const MPI_Aint bytes = std::ssize(own) * MPI_Aint{sizeof(int)};
        TRY(allocates ? MPI_Win_allocate(bytes, sizeof(int), MPI_INFO_NULL, comm, static_cast<void*>(&memory), &window)
                      : MPI_Win_create(memory, bytes, sizeof(int), MPI_INFO_NULL, comm, &window));
        MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
        memory[0] = 0;
        TRY(MPI_Win_fence(0, window));
        TRY(MPI_Put(sent.data(), count, MPI_INT, right, 1, count, MPI_INT, window));
        TRY(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
        EXPECT(Ints(memory + 1, memory + 1 + count) == data_of(left, count));
        for (int turn = 0; turn < 10; ++turn) {
            TRY(MPI_Win_lock(turn % 2 == 0 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, window));
            TRY(MPI_Fetch_and_op(&one, &before, MPI_INT, 0, 0, MPI_SUM, window));
            TRY(MPI_Win_unlock(0, window));
            EXPECT(before >= turn && before < 10 * size);
        }
        TRY(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
        EXPECT(rank != 0 || memory[0] == 10 * size);
    });
    if (window != MPI_WIN_NULL) MPI_Win_free(&window);
    return succeeded;
}

bool files() {
    const char* folder = std::getenv("SURVIVOR_FOLDER");
    if (folder == nullptr) return true;
    const int count = some_count() / 10 + 1;
    const std::string name = folder + ("/file" + std::to_string(state.deaths));
    const MPI_Offset block = count * MPI_Offset{sizeof(int)};
    MPI_File file = MPI_FILE_NULL;
    const bool succeeded = all_succeed([&] {
        TRY(MPI_File_open(comm, name.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
        TRY(MPI_File_write_shared(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
        TRY(MPI_File_set_atomicity(file, 1));
        Ints data = data_of(rank, count);
        TRY(MPI_File_write_at_all(file, rank * block, data.data(), count, MPI_INT, MPI_STATUS_IGNORE));
        TRY(MPI_Barrier(comm));
        TRY(MPI_File_read_at_all(file, left * block, data.data(), count, MPI_INT, MPI_STATUS_IGNORE));
        EXPECT(data == data_of(left, count));
    });
    if (file != MPI_FILE_NULL) MPI_File_close(&file);
    return succeeded;
}

/// The ranks share the terms, however many they are.
bool add_to_sum() {
    long part = 0;
    for (long term = rank; term < 100; term += size) part += term * state.step;
    if (!all_succeed([&] { TRY(MPI_Allreduce(MPI_IN_PLACE, &part, 1, MPI_LONG, MPI_SUM, comm)); })) return false;
    if (state.step < summed_steps) state.sum += part;
    return true;
}

void adopt(MPI_Comm next) {
    if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
    comm = next;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
}

void merge_with(MPI_Comm other, bool is_new) {
    MPI_Comm merged = MPI_COMM_NULL;
    TRY(MPI_Intercomm_merge(other, is_new ? 1 : 0, &merged));
    MPI_Comm_free(&other);
    adopt(merged);
    TRY(MPI_Bcast(&state, sizeof state, MPI_BYTE, 0, comm));
}

/// The timers start once all ranks are ready, and run for about as long as a few steps take.
void doom_some(unsigned seed, long count) {
    int ready = 1;
    MPIX_Comm_agree(comm, &ready);
    dice.seed(seed + state.deaths);
    Ints ranks(size);
    std::iota(ranks.begin(), ranks.end(), 0);
    std::ranges::shuffle(ranks, dice);
    const long first = 1 + static_cast<long>(dice() % 30'000'000);
    for (long death = 0; death < count; ++death) {
        const long after = first + static_cast<long>(dice() % (dice() % 2 == 0 ? 1'000'000 : 20'000'000));
        if (ranks[death] != rank) continue;
        sigevent event{};
        event.sigev_notify = SIGEV_SIGNAL;
        event.sigev_signo = SIGKILL;
        const itimerspec time{{}, {0, after}};
        timer_t timer{};
        EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_settime(timer, 0, &time, nullptr) == 0);
    }
}

}  // namespace

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    const unsigned seed = std::stoul(argv[1]);
    const long deaths = std::stol(argv[2]);
    const std::string mode = argc > 3 ? argv[3] : "kill";
    MPI_Comm other = MPI_COMM_NULL;
    MPI_Comm_get_parent(&other);
    if (other != MPI_COMM_NULL) {
        merge_with(other, true);
    } else {
        MPI_Comm_dup(MPI_COMM_WORLD, &other);
        adopt(other);
    }
    if (mode != "wait") doom_some(seed, mode == "kill" ? deaths : state.deaths < deaths);
    if (mode == "wait" && all_succeed([] {})) std::printf("ready %d %d\n", rank, getpid());

    constexpr std::array kinds{messages, messages, collectives, collectives, constructors, one_sided, files};
    while (state.step < summed_steps || state.deaths < deaths) {
        dice.seed(seed * 1000 + state.step);
        if (kinds[dice() % kinds.size()]() && add_to_sum()) {
            ++state.step;
            continue;
        }
        const int before = size;
        TRY(MPIX_Comm_shrink(comm, &other));
        adopt(other);
        EXPECT(size < before);  // A step may fail only because a rank has died.
        state.deaths += before - size;
        if (mode != "replace") continue;
        TRY(MPI_Comm_spawn(argv[0], argv + 1, before - size, MPI_INFO_NULL, 0, comm, &other, MPI_ERRCODES_IGNORE));
        merge_with(other, false);
        doom_some(seed, state.deaths < deaths);
    }
    if (rank == 0) std::printf("sum %ld, on %d ranks\n", state.sum, size);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
