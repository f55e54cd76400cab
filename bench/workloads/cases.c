/* A case is OPERATION or OPERATION-SIZE, and its figure the microseconds of one operation on the slowest rank.
 * "memory" and "shared-memory" give KiB instead. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"
#include "operations.h"

static const struct {
    const char* name;
    Operation* run;
} operations[] = {
    {"pingpong", pingpong},
    {"polled", polled_pingpong},
    {"stream", stream},
    {"two-streams", stream_in_two_threads},
    {"threads", stream_in_threads}, /* Its size is their number. */
    {"deep-match", deep_match},
    {"waitany-forward", waitany_forward},
    {"waitany-backward", waitany_backward},
    {"waitany-scattered", waitany_scattered},
    {"strided", strided},
    {"exchange", exchange},
    {"persistent-exchange", persistent_exchange},
    {"solver-step", solver_step},
    {"shift", shift},
    {"posted-shift", posted_shift},
    {"overlapped-shift", overlapped_shift},
    {"wavefront", wavefront},
    {"probed-shift", probed_shift},
    {"task-farm", task_farm},
    {"make-column", make_column},
    {"make-face", make_face},
    {"make-particles", make_particles},
    {"make-scattered", make_scattered},
    {"face", shift_face},
    {"particles", shift_particles},
    {"scattered", shift_scattered},
    {"barrier", barrier},
    {"bcast", bcast},
    {"gather", gather},
    {"scatter", scatter},
    {"allgather", allgather},
    {"alltoall", alltoall},
    {"in-place-alltoall", alltoall_in_place},
    {"alltoallv", alltoallv},
    {"fan-in", fan_in},
    {"all-pairs", all_pairs},
    {"reduce", reduce},
    {"allreduce", allreduce},
    {"own-op-allreduce", own_op_allreduce},
    {"thousandth-allreduce", allreduce_on_many_communicators},
    {"iallreduce", iallreduce},
    {"reduce_scatter_block", reduce_scatter_block},
    {"scan", scan},
    {"halo", halo},
    {"sparse-halo", sparse_halo},
    {"split", split},
    {"dup", duplicate},
    {"join", join},
    {"fetch-add", fetch_add},
    {"fence", fence},
    {"sparse-exchange", sparse_exchange},
    {"counted-exchange", counted_exchange},
    {"probed-exchange", probed_exchange},
};

static double microseconds(Operation* run, long bytes) {
    run(2, bytes);
    for (long n = 2;; n *= 2) {
        MPI_Barrier(WORLD);
        const double start = MPI_Wtime();
        run(n, bytes);
        double slowest;
        MPI_Allreduce(&(double){MPI_Wtime() - start}, &slowest, 1, MPI_DOUBLE, MPI_MAX, WORLD);
        if (slowest > target_seconds) return slowest / n * 1e6;
    }
}

/* A field of the kernel's account of memory, added up over the ranks once every pair has talked. The proportional
 * fields count a page that several ranks map only once in all. */
static double total_kib(const char* field) {
    for (int hop = 1; hop < size; hop++) {
        MPI_Sendrecv(out, 8, MPI_BYTE, (rank + hop) % size, 0, in, 8, MPI_BYTE, (rank + size - hop) % size, 0, WORLD,
                     MPI_STATUS_IGNORE);
    }
    char line[256];
    double mine = -1, all;
    FILE* account = fopen("/proc/self/smaps_rollup", "r");
    CHECK(account);
    while (fgets(line, sizeof line, account)) {
        if (strncmp(line, field, strlen(field)) == 0) mine = strtod(line + strlen(field), NULL);
    }
    fclose(account);
    CHECK(mine >= 0);
    MPI_Allreduce(&mine, &all, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    return all;
}

double measure(const char* name) {
    if (take_word(&name, "memory")) return total_kib("Pss:") / size;
    if (take_word(&name, "shared-memory")) return total_kib("Pss_Shmem:");
    if (take_word(&name, "late-halo")) {
        const double figure = microseconds_beside_late_rank(take_size(&name));
        free_objects();
        return figure;
    }
    for (size_t i = 0; i < COUNT(operations); i++) {
        if (!take_word(&name, operations[i].name)) continue;
        const double figure = microseconds(operations[i].run, take_size(&name));
        free_objects();
        return figure;
    }
    return -1;
}
