// Misuse gets its error class and an explanation, and touches nothing.
#include <cstdint>

#include "one_sided/windows.hpp"

namespace test {

CASE(accesses_outside_the_window) {
    constexpr int length = 20'000;
    for (const int flavor : flavors) {
        const Window window(flavor, length);
        MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
        const int to = window.right();
        std::vector<int> ones(length, 1);
        const Type sparse([](MPI_Datatype* made) { MPI_Type_vector(length / 2, 1, 2, MPI_INT, made); });
        // Only the target knows a dynamic window, so its error may wait for the call that completes the access.
        const auto check_refused = [&](int code) {
            const int flushed = MPI_Win_flush(to, window);
            CHECK(code == MPI_SUCCESS ? flavor == MPI_WIN_FLAVOR_DYNAMIC : flushed == MPI_SUCCESS);
            CHECK_ERROR(code != MPI_SUCCESS ? code : flushed, MPI_ERR_RMA_RANGE, "rank");
        };
        MPI_Win_lock_all(0, window);
        int* values = ones.data();
        for (const int count : {2, length}) {
            for (const MPI_Aint disp : {window.at(to, -1), window.at(to, length - count + 1)}) {
                check_refused(MPI_Put(values, count, MPI_INT, to, disp, count, MPI_INT, window));
                check_refused(MPI_Get(values, count, MPI_INT, to, disp, count, MPI_INT, window));
                check_refused(MPI_Accumulate(values, count, MPI_INT, to, disp, count, MPI_INT, MPI_SUM, window));
            }
        }
        check_refused(MPI_Put(values, length / 2, MPI_INT, to, window.at(to, 2), 1, sparse, window));
        check_refused(MPI_Fetch_and_op(values, values + 1, MPI_INT, to, window.at(to, length), MPI_SUM, window));
        check_refused(MPI_Compare_and_swap(values, values, values + 1, MPI_INT, to, window.at(to, length), window));
        CHECK_ERROR(MPI_Put(values, 1, MPI_INT, to, INT64_MAX, 1, MPI_INT, window), MPI_ERR_RMA_RANGE, "target_disp");
        MPI_Request request = MPI_REQUEST_NULL;
        const int code = MPI_Rget(values, 1, MPI_INT, to, window.at(to, length), 1, MPI_INT, window, &request);
        CHECK_ERROR(code != MPI_SUCCESS ? code : MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_RMA_RANGE, "rank");
        CHECK_EQ(MPI_Win_unlock_all(window), MPI_SUCCESS);
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK_EQ(std::count(window.data, window.data + length, 0), length);
        CHECK_EQ(std::ranges::count(ones, 1), length);
    }
}

CASE(detached_memory_is_outside) {
    const Window window(MPI_WIN_FLAVOR_DYNAMIC, 1);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    MPI_Win_detach(window, window.data);
    CHECK_ERROR(MPI_Win_detach(window, window.data), MPI_ERR_RMA_RANGE, "no memory that is attached");
    MPI_Win_fence(0, window);
    // From the second epoch on, a lone access asks for its own answer.
    const int to = window.right();
    for (int epoch = 0; epoch < 6; ++epoch) {
        const int code = epoch < 3 ? MPI_Put(&size, 1, MPI_INT, to, window.at(to), 1, MPI_INT, window)
                                   : MPI_Accumulate(&size, 1, MPI_INT, to, window.at(to), 1, MPI_INT, MPI_SUM, window);
        const int fenced = MPI_Win_fence(0, window);
        CHECK_ERROR(code != MPI_SUCCESS ? code : fenced, MPI_ERR_RMA_RANGE, "has attached");
    }
    CHECK_EQ(window[0], 0);
}

CASE(calls_outside_their_epochs) {
    Window window(MPI_WIN_FLAVOR_ALLOCATE, 1);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    const auto put = [&](int to) { return MPI_Put(&size, 1, MPI_INT, to, 0, 1, MPI_INT, window); };
    CHECK_ERROR(put(0), MPI_ERR_RMA_SYNC, "in no epoch");
    CHECK_ERROR(MPI_Win_unlock(0, window), MPI_ERR_RMA_SYNC, "has not locked rank 0");
    CHECK_ERROR(MPI_Win_unlock_all(window), MPI_ERR_RMA_SYNC, "MPI_Win_lock_all");
    CHECK_ERROR(MPI_Win_flush(0, window), MPI_ERR_RMA_SYNC, "MPI_Win_lock");
    CHECK_ERROR(MPI_Win_complete(window), MPI_ERR_RMA_SYNC, "MPI_Win_start");
    CHECK_ERROR(MPI_Win_wait(window), MPI_ERR_RMA_SYNC, "MPI_Win_post");
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    CHECK_ERROR(put(0), MPI_ERR_RMA_SYNC, "in no epoch");

    MPI_Win_fence(0, window);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    if (size > 1) CHECK_ERROR(put(1), MPI_ERR_RMA_SYNC, "target_rank is 1");
    CHECK_ERROR(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window), MPI_ERR_RMA_SYNC, "already");
    CHECK_ERROR(MPI_Win_lock_all(0, window), MPI_ERR_RMA_SYNC, "still in the epoch");
    CHECK_ERROR(MPI_Win_fence(0, window), MPI_ERR_RMA_SYNC, "still in the epoch");
    CHECK_ERROR(MPI_Win_free(&window.handle), MPI_ERR_RMA_SYNC, "still in the epoch");
    MPI_Win_unlock(0, window);
    CHECK_ERROR(put(0), MPI_ERR_RMA_SYNC, "in no epoch");

    MPI_Win_post(MPI_GROUP_EMPTY, 0, window);
    MPI_Win_start(MPI_GROUP_EMPTY, 0, window);
    CHECK_ERROR(put(0), MPI_ERR_RMA_SYNC, "MPI_Win_start");
    CHECK_ERROR(MPI_Win_post(MPI_GROUP_EMPTY, 0, window), MPI_ERR_RMA_SYNC, "still in the epoch");
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(window[0], 0);
}

CASE(bad_arguments) {
    const Window<double> window(MPI_WIN_FLAVOR_CREATE, 4);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    double values[4] = {};
    const Type mixed([](MPI_Datatype* made) {
        const int lengths[] = {1, 1};
        const MPI_Aint places[] = {0, 8};
        const MPI_Datatype types[] = {MPI_DOUBLE, MPI_INT};
        MPI_Type_create_struct(2, lengths, places, types, made);
    });
    MPI_Op own_op = MPI_OP_NULL;
    MPI_Op_create([](void* /*in*/, void* /*inout*/, int* /*count*/, MPI_Datatype* /*type*/) {}, 1, &own_op);
    const auto accumulate = [&](MPI_Datatype from, MPI_Datatype to, MPI_Op op) {
        return MPI_Accumulate(values, 1, from, 0, 0, 1, to, op, window);
    };
    CHECK_ERROR(MPI_Win_fence(1 << 30, window), MPI_ERR_ASSERT, "assert");
    CHECK_ERROR(MPI_Win_lock(-5, 0, 0, window), MPI_ERR_LOCKTYPE, "lock_type is -5");
    CHECK_ERROR(MPI_Win_attach(window, values, 8), MPI_ERR_RMA_FLAVOR, "MPI_Win_create_dynamic");
    MPI_Win_fence(0, window);
    CHECK_ERROR(MPI_Put(values, 1, MPI_DOUBLE, size, 0, 1, MPI_DOUBLE, window), MPI_ERR_RANK, "target_rank");
    CHECK_ERROR(MPI_Put(values, 2, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, window), MPI_ERR_TRUNCATE, "origin has 16 bytes");
    CHECK_ERROR(MPI_Get(values, 1, MPI_DOUBLE, 0, 0, 2, MPI_DOUBLE, window), MPI_ERR_TRUNCATE, "target has 16 bytes");
    CHECK_ERROR(accumulate(MPI_DOUBLE, MPI_DOUBLE, own_op), MPI_ERR_OP, "predefined");
    CHECK_ERROR(accumulate(MPI_DOUBLE, MPI_DOUBLE, MPI_NO_OP), MPI_ERR_OP, "MPI_NO_OP");
    CHECK_ERROR(accumulate(MPI_DOUBLE, MPI_DOUBLE, MPI_BXOR), MPI_ERR_OP, "MPI_DOUBLE");
    CHECK_ERROR(accumulate(MPI_LONG, MPI_DOUBLE, MPI_SUM), MPI_ERR_TYPE, "different predefined types");
    CHECK_ERROR(accumulate(mixed, mixed, MPI_SUM), MPI_ERR_TYPE, "several predefined types");
    CHECK_ERROR(MPI_Fetch_and_op(values, values + 2, mixed, 0, 0, MPI_SUM, window), MPI_ERR_TYPE, "derived");
    CHECK_ERROR(MPI_Compare_and_swap(values, values, values, MPI_DOUBLE, 0, 0, window), MPI_ERR_TYPE, "integer");
    MPI_Win_fence(0, window);
    MPI_Op_free(&own_op);
}

CASE(windows_that_cannot_be_made) {
    const ErrorsReturn errors_return;
    MPI_Win win = MPI_WIN_NULL;
    void* base = nullptr;
    CHECK_ERROR(MPI_Win_create(&base, -1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_SIZE, "size is -1");
    CHECK_ERROR(MPI_Win_create_c(&base, 8, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_DISP, "disp_unit is 0");
    CHECK_ERROR(MPI_Win_create(nullptr, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_ARG, "null pointer");
    CHECK_ERROR(MPI_Win_free(&win), MPI_ERR_WIN, "MPI_WIN_NULL");
    // Only the last rank is greedy, and all hear of it.
    for (const auto allocate : {MPI_Win_allocate, MPI_Win_allocate_shared}) {
        CHECK_ERROR(allocate(rank == size - 1 ? INT64_MAX : 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win),
                    MPI_ERR_NO_MEM, "cannot get the window's memory");
    }
}

CASE(a_handler_of_the_program) {
    static std::vector<std::pair<MPI_Win, int>> calls;
    const Window window(MPI_WIN_FLAVOR_ALLOCATE, 1);
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL, found = MPI_ERRHANDLER_NULL;
    MPI_Win_get_errhandler(window, &found);
    CHECK(found == MPI_ERRORS_ARE_FATAL);
    struct Handler {
        static void note(MPI_Win* win, int* code, ...) { calls.emplace_back(*win, *code); }
    };
    MPI_Win_create_errhandler(Handler::note, &handler);
    MPI_Win_set_errhandler(window, handler);
    MPI_Errhandler_free(&handler);
    MPI_Win_call_errhandler(window, MPI_ERR_OTHER);
    const int code = MPI_Win_complete(window);
    CHECK(calls == decltype(calls)({{window, MPI_ERR_OTHER}, {window, code}}));
}

}  // namespace test
