// Mistakes in one-sided communication, for up to four ranks. Comments that begin with @ are as in mistakes.c.
#include <stddef.h>
#include <sys/mman.h>

#include "mistakes.h"

static int memory[4096], values[4096], results[4096];
static MPI_Win win;

static void create(void) { MPI_Win_create(memory, sizeof memory, sizeof(int), MPI_INFO_NULL, WORLD, &win); }

static void open_fence(void) {
    create();
    MPI_Win_fence(0, win);
}

static void close_fence(void) {
    MPI_Win_fence(0, win);  // @closing fence
    MPI_Win_free(&win);
}

static void open_locks(void) {
    create();
    MPI_Win_lock_all(0, win);  // @lock_all
}

static void close_locks(void) {
    MPI_Win_unlock_all(win);  // @unlock_all
    MPI_Win_free(&win);
}

/// Rank 0 exposes its part to all ranks.
static void post_and_start(int of_post, int of_start) {
    MPI_Group all, first;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, (int[]){0}, &first);
    create();
    if (rank == 0) MPI_Win_post(all, of_post, win);  // @post
    MPI_Barrier(WORLD);
    MPI_Win_start(first, of_start, win);  // @start
    MPI_Group_free(&all);
    MPI_Group_free(&first);
}

static void complete_and_wait(void) {
    MPI_Win_complete(win);
    for (int done = rank != 0; !done;) MPI_Win_test(win, &done);
    MPI_Win_free(&win);
}

static void changed_origin(void) {
    open_fence();
    if (rank == 0) MPI_Put(values, 4, MPI_INT, 1, 0, 4, MPI_INT, win);  // @put values
    if (rank == 0) ++values[3];
    close_fence();
}

static void changed_result(void) {
    MPI_Request request;
    open_locks();
    if (rank == 0) {
        MPI_Rget(results, 4, MPI_INT, 1, 0, 4, MPI_INT, win, &request);  // @rget
        results[0] = 7;
        MPI_Wait(&request, MPI_STATUS_IGNORE);  // @wait for rget
    }
    close_locks();
}

static void flushed_another(void) {
    open_locks();
    if (rank == 0) {
        MPI_Compare_and_swap(&values[0], &values[1], results, MPI_INT, 1, 0, win);  // @swap
        MPI_Win_flush(0, win);
        ++values[1];
    }
    close_locks();
}

static void unmapped_origin(void) {
    const int bytes = 1 << 17;
    char *base, *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    data[0] = 1;
    MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, WORLD, &base, &win);
    MPI_Win_fence(0, win);
    if (rank == 0) MPI_Put(data, bytes, MPI_CHAR, 0, 0, bytes, MPI_CHAR, win);  // @put pages
    munmap(data, bytes);
    close_fence();
}

static void shared_results(void) {
    open_fence();
    if (rank == 0) {
        MPI_Get(results, 4, MPI_INT, 1, 0, 4, MPI_INT, win);      // @get 4
        MPI_Get(results + 3, 2, MPI_INT, 1, 8, 2, MPI_INT, win);  // @get 2
    }
    close_fence();
}

static void early_send(void) {
    open_fence();
    if (rank == 0) MPI_Get(results, 4, MPI_INT, 1, 0, 4, MPI_INT, win);  // @get to send
    if (rank == 0) MPI_Send(results, 1, MPI_INT, 1, 0, WORLD);           // @send result
    if (rank == 1) MPI_Recv(results, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    close_fence();
}

static void early_broadcast(void) {
    open_fence();
    if (rank == 0) MPI_Get(results, 4, MPI_INT, 1, 0, 4, MPI_INT, win);  // @get to broadcast
    MPI_Bcast(results, 1, MPI_INT, 0, WORLD);                            // @broadcast result
    close_fence();
}

static void reused_origin(void) {
    open_fence();
    for (int i = 0; rank == 0 && i < 3; ++i) MPI_Put(&i, 1, MPI_INT, 1, i, 1, MPI_INT, win);  // @put counter
    close_fence();
}

static void two_puts(void) {
    open_fence();
    if (rank == 1) MPI_Put(values, 4, MPI_INT, 0, 0, 4, MPI_INT, win);  // @put 0-3
    if (rank == 2) MPI_Put(values, 2, MPI_INT, 0, 3, 2, MPI_INT, win);  // @put 3-4
    close_fence();
}

static void same_puts(void) {
    open_fence();
    if (rank > 0) MPI_Put(values, 1, MPI_INT, 0, 0, 1, MPI_INT, win);  // @same put
    close_fence();
}

static void get_without_flush(void) {
    open_locks();
    if (rank == 0) {
        MPI_Put(values, 1, MPI_INT, 1, 2, 1, MPI_INT, win);  // @put first
        MPI_Win_flush_local(1, win);
        MPI_Get(results, 1, MPI_INT, 1, 2, 1, MPI_INT, win);  // @get next
    }
    close_locks();
}

/// The log of these accesses needs several frames, and only their last ones conflict.
static void long_epoch(void) {
    post_and_start(0, 0);
    for (int i = 0; i < 2000 && rank == 1; ++i) MPI_Put(values, 1, MPI_INT, 0, 2 * i, 1, MPI_INT, win);  // @many puts
    if (rank == 2) MPI_Accumulate(values, 1, MPI_INT, 0, 3998, 1, MPI_INT, MPI_SUM, win);                // @one sum
    complete_and_wait();
}

static void accumulates(void) {
    open_fence();
    if (rank == 1) MPI_Accumulate(values, 2, MPI_INT, 0, 0, 2, MPI_INT, MPI_SUM, win);      // @sum ints
    if (rank == 2) MPI_Accumulate(values, 1, MPI_FLOAT, 0, 0, 1, MPI_FLOAT, MPI_SUM, win);  // @sum floats
    if (rank == 3) MPI_Accumulate(values, 1, MPI_INT, 0, 1, 1, MPI_INT, MPI_MAX, win);      // @max ints
    close_fence();
}

static void store(void) {
    open_fence();
    if (rank == 1) MPI_Get(results, 2, MPI_INT, 0, 0, 2, MPI_INT, win);  // @get before store
    MPI_Barrier(WORLD);
    if (rank == 0) memory[1] = 5;
    close_fence();
}

static void access_types(void) {
    MPI_Datatype twice = overlapping_type();
    open_fence();
    if (rank == 0) MPI_Put(values, 2, MPI_INT, 1, 0, 2, MPI_FLOAT, win);  // @put floats
    if (rank == 0) MPI_Put(values, 3, MPI_INT, 1, 8, 1, twice, win);      // @put twice
    if (rank == 0) MPI_Get(results, 1, twice, 1, 16, 3, MPI_INT, win);    // @get twice
    MPI_Type_free(&twice);
    close_fence();
}

static void no_closing_fence(void) {
    open_fence();
    if (rank == 0) MPI_Put(values, 1, MPI_INT, 1, 0, 1, MPI_INT, win);  // @unfenced put
    MPI_Win_free(&win);                                                 // @free unfenced
}

static void lock_in_fence(void) {
    open_fence();
    if (rank == 0) {
        MPI_Put(values, 1, MPI_INT, 1, 0, 1, MPI_INT, win);  // @put before lock
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);            // @lock
        MPI_Win_unlock(1, win);
    }
    close_fence();
}

static void missing_fence(void) {
    open_fence();
    if (rank == 0) MPI_Win_fence(0, win);  // @lone fence
    MPI_Win_free(&win);                    // @free early
}

static void left_open(void) { open_locks(); }

static void fence_assertions(void) {
    create();
    MPI_Win_fence(rank == 1 ? MPI_MODE_NOPUT : 0, win);                 // @noput
    if (rank == 0) MPI_Put(values, 1, MPI_INT, 1, 0, 1, MPI_INT, win);  // @forbidden put
    MPI_Win_fence(rank == 0 ? MPI_MODE_NOPRECEDE : 0, win);             // @noprecede
    MPI_Win_free(&win);
}

static void lone_nocheck(void) {
    post_and_start(0, rank == 1 ? MPI_MODE_NOCHECK : 0);
    complete_and_wait();
}

static void no_locks(void) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "no_locks", "true");
    create();
    MPI_Win_set_info(win, info);  // @no_locks
    MPI_Info_free(&info);
    if (rank == 0) MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);  // @forbidden lock
    if (rank == 0) MPI_Win_unlock(0, win);
    MPI_Win_free(&win);
}

static void freed_memory(void) {
    char* block;
    MPI_Alloc_mem(64, MPI_INFO_NULL, &block);
    MPI_Win_create(block + 16, 32, 1, MPI_INFO_NULL, WORLD, &win);  // @create in block
    MPI_Free_mem(block);                                            // @free_mem
    MPI_Win_free(&win);
}

static void used_after_free(void) {
    char* block;
    MPI_Win owner;
    MPI_Win_allocate(64, 1, MPI_INFO_NULL, WORLD, &block, &owner);
    MPI_Win_create(block, 64, 1, MPI_INFO_NULL, WORLD, &win);  // @create in window
    MPI_Win_free(&owner);                                      // @free owner
    close_fence();
}

static void no_memory(void) {
    MPI_Win_create((void*)4096, 64, 1, MPI_INFO_NULL, WORLD, &win);  // @create on nothing
    MPI_Win_free(&win);
}

static void unmapped_memory(void) {
    char* pages = mmap(NULL, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Win_create(pages, 1 << 17, 1, MPI_INFO_NULL, WORLD, &win);  // @create on pages
    munmap(pages, 1 << 17);
    MPI_Win_free(&win);  // @free unmapped
}

static void create_on_stack(void) {
    int local[64] = {0};
    MPI_Win_create(local, sizeof local, 1, MPI_INFO_NULL, WORLD, &win);  // @create on stack
}

static void returned(void) {
    create_on_stack();
    MPI_Win_free(&win);  // @free returned
}

static void overlapping_windows(void) {
    MPI_Win other, dynamic;
    MPI_Win_create(memory, 32, 1, MPI_INFO_NULL, WORLD, &win);        // @first window
    MPI_Win_create(memory + 6, 32, 1, MPI_INFO_NULL, WORLD, &other);  // @second window
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &dynamic);
    MPI_Win_attach(dynamic, values, 32);     // @attach
    MPI_Win_attach(dynamic, values + 2, 4);  // @attach again
    MPI_Win_free(&dynamic);
    MPI_Win_free(&other);
    MPI_Win_free(&win);
}

const struct Mistake window_mistakes[] = {MISTAKE(changed_origin),
                                          MISTAKE(changed_result),
                                          MISTAKE(flushed_another),
                                          MISTAKE(unmapped_origin),
                                          MISTAKE(shared_results),
                                          MISTAKE(early_send),
                                          MISTAKE(early_broadcast),
                                          MISTAKE(reused_origin),
                                          MISTAKE(two_puts),
                                          MISTAKE(same_puts),
                                          MISTAKE(get_without_flush),
                                          MISTAKE(long_epoch),
                                          MISTAKE(accumulates),
                                          MISTAKE(store),
                                          MISTAKE(access_types),
                                          MISTAKE(no_closing_fence),
                                          MISTAKE(lock_in_fence),
                                          MISTAKE(missing_fence),
                                          MISTAKE(left_open),
                                          MISTAKE(fence_assertions),
                                          MISTAKE(lone_nocheck),
                                          MISTAKE(no_locks),
                                          MISTAKE(freed_memory),
                                          MISTAKE(used_after_free),
                                          MISTAKE(no_memory),
                                          MISTAKE(unmapped_memory),
                                          MISTAKE(returned),
                                          MISTAKE(overlapping_windows),
                                          {NULL, NULL}};
