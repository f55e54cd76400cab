// Correct one-sided communication that looks like mistakes.
#include "innocent.h"

static int memory[256], values[256], results[256];
static MPI_Win win;

static void fence_epochs(void) {
    MPI_Datatype column;
    MPI_Type_vector(4, 1, 8, MPI_INT, &column);
    MPI_Type_commit(&column);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    values[0] = rank;
    for (int target = 0; target < size; ++target) {
        MPI_Put(values, 4, MPI_INT, target, rank, 1, column, win);          // One origin, and interleaved places.
        MPI_Get(results + target, 1, column, target, 40, 4, MPI_INT, win);  // One place, and interleaved results.
        MPI_Accumulate(values, 1, MPI_INT, target, 50, 1, MPI_INT, MPI_SUM, win);
        MPI_Fetch_and_op(NULL, &results[100 + target], MPI_INT, target, 50, MPI_NO_OP, win);
    }
    MPI_Type_free(&column);
    MPI_Get(memory + 60, 1, MPI_INT, right, 61, 1, MPI_INT, win);
    MPI_Put(values, 4, MPI_BYTE, right, 62, 1, MPI_INT, win);
    MPI_Put(results, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win);
    MPI_Put(results, 0, MPI_INT, right, 0, 0, MPI_INT, win);
    ++memory[63];
    MPI_Win_fence(MPI_MODE_NOPUT, win);
    EXPECT(memory[left] == left && memory[50] == size * (size - 1) / 2);
    ++values[0];
    MPI_Get(results, 1, MPI_INT, right, rank, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    EXPECT(results[0] == rank);
    MPI_Put(results, 1, MPI_INT, right, rank, 1, MPI_INT, win);
    MPI_Win_fence(0, win);  // It opens no epoch, because locks follow.
}

static void passive_epochs(void) {
    MPI_Request request;
    MPI_Win_lock_all(0, win);
    for (values[0] = 0; values[0] < 3; ++values[0]) {
        MPI_Put(values, 1, MPI_INT, right, 0, 1, MPI_INT, win);
        MPI_Win_flush(right, win);
        MPI_Rget(results, 1, MPI_INT, right, 0, 1, MPI_INT, win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT(results[0]++ == values[0]);
        MPI_Put(results, 1, MPI_INT, right, 1 + values[0], 1, MPI_INT, win);
        MPI_Win_flush_local_all(win);
        MPI_Get(results, 1, MPI_INT, right, 0, 1, MPI_INT, win);
        MPI_Win_flush_local(right, win);
    }
    MPI_Rput(values, 1, MPI_INT, right, 10, 1, MPI_INT, win, &request);
    MPI_Win_flush_local(right, win);
    ++values[0];
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    // One origin's accumulates keep their order.
    MPI_Accumulate(values, 1, MPI_INT, right, 11, 1, MPI_INT, MPI_REPLACE, win);
    MPI_Accumulate(values, 1, MPI_INT, right, 11, 1, MPI_INT, MPI_SUM, win);
    results[0] = 2 * values[0];
    MPI_Compare_and_swap(values, results, results, MPI_INT, right, 11, win);
    MPI_Win_unlock_all(win);
    EXPECT(results[0] == 2 * values[0]);

    MPI_Barrier(WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    MPI_Put(&rank, 1, MPI_INT, 0, 12, 1, MPI_INT, win);
    MPI_Win_unlock(0, win);
}

static void post_and_start_epochs(void) {
    MPI_Group all, first;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, (int[]){0}, &first);
    for (int round = 0; round < 4; ++round) {
        const int assertion = round == 2 ? MPI_MODE_NOCHECK : 0;
        if (rank == 0) MPI_Win_post(all, assertion, win);
        if (assertion != 0) MPI_Barrier(WORLD);
        MPI_Win_start(first, assertion, win);
        if (round == 0 && rank == 1) MPI_Get(results, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
        if (round == 0 && rank == 0) {
            MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);  // So the get is over.
            MPI_Put(&size, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
        }
        if (round == 3 && rank == 1) MPI_Put(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
        MPI_Win_complete(win);
        if (round == 0 && rank == 1) MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
        if (rank == 0) MPI_Win_wait(win);
    }
    EXPECT(rank != 0 || memory[0] == 1);
    MPI_Group_free(&all);
    MPI_Group_free(&first);
}

static int free_base(MPI_Win window, int key, void* base, void* state) {
    (void)window, (void)key, (void)state;
    return MPI_Free_mem(base);
}

static void memory_of_windows(void) {
    int local[16] = {0}, key;
    char* block;
    MPI_Win part, on_stack, in_block, dynamic;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "no_locks", rank == 0 ? "false" : "true");
    MPI_Win_create(memory + 8, 16, 1, MPI_INFO_NULL, WORLD, &part);
    MPI_Win_create(local, sizeof local, 1, info, WORLD, &on_stack);
    MPI_Info_free(&info);
    MPI_Win_fence(0, on_stack);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, on_stack);
    MPI_Win_unlock(0, on_stack);
    MPI_Win_free(&on_stack);
    MPI_Win_free(&part);

    MPI_Alloc_mem(64, MPI_INFO_NULL, &block);
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &dynamic);
    for (int round = 0; round < 2; ++round) {
        MPI_Win_attach(dynamic, block, 32);
        MPI_Win_attach(dynamic, block + 32, 32);
        MPI_Win_detach(dynamic, block);
        MPI_Win_detach(dynamic, block + 32);
    }
    MPI_Win_create(block, 64, 1, MPI_INFO_NULL, WORLD, &in_block);
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, free_base, &key, NULL);
    MPI_Win_set_attr(in_block, key, block);
    MPI_Win_free(&in_block);
    MPI_Win_free(&dynamic);
}

void windows(void) {
    MPI_Win_create(memory, sizeof memory, sizeof(int), MPI_INFO_NULL, WORLD, &win);
    void (*const parts[])(void) = {fence_epochs, passive_epochs, post_and_start_epochs, memory_of_windows};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; ++i) {
        parts[i]();
        MPI_Barrier(WORLD);
    }
    MPI_Win_free(&win);
}
