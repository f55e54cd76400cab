// Usage: mistakes NAME. Makes the named mistake. Comments that begin with @ mark the lines that findings should name.
#include "mistakes.h"

#include <stdio.h>
#include <string.h>

int rank, size;
static int ints[64], more_ints[64];

static void order(void) {
    if (rank == 2) MPI_Barrier(WORLD);      // @barrier
    MPI_Bcast(ints, 1, MPI_INT, 0, WORLD);  // @bcast
    if (rank != 2) MPI_Barrier(WORLD);
}

static void skipped(void) {
    if (rank == 0) MPI_Bcast(ints, 1, MPI_INT, 0, WORLD);  // @lone bcast
}

static void constructor(void) {
    MPI_Comm copy;
    if (rank == 0) MPI_Comm_dup(WORLD, &copy);  // @early dup
    MPI_Barrier(WORLD);
    if (rank != 0) MPI_Comm_dup(WORLD, &copy);
}

static void root(void) { MPI_Bcast(ints, 1, MPI_INT, rank == 3 ? 1 : 0, WORLD); }  // @root

static void operation(void) {
    MPI_Allreduce(ints, more_ints, 1, MPI_INT, rank == 1 ? MPI_MAX : MPI_SUM, WORLD);  // @operation
}

static void nonblocking(void) {
    MPI_Request request;
    MPI_Iallreduce(ints, more_ints, 1, MPI_INT, rank == 1 ? MPI_MAX : MPI_SUM, WORLD, &request);  // @nonblocking
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void persistent(void) {
    MPI_Request request;
    MPI_Bcast_init(ints, 1, MPI_INT, rank % 2, WORLD, MPI_INFO_NULL, &request);  // @bcast_init
    MPI_Request_free(&request);
}

static void length(void) { MPI_Bcast(ints, rank == 0 ? 4 : 8, MPI_INT, 0, WORLD); }  // @length

static void block(void) {
    const int counts[] = {2, 2, 2, 2}, places[] = {0, 2, 4, 6};
    MPI_Gatherv(ints, rank == 2 ? 1 : 2, MPI_INT, more_ints, counts, places, MPI_INT, 0, WORLD);  // @block
}

static void shares(void) {
    const int counts[2][4] = {{1, 1, 1, 1}, {2, 0, 1, 1}};
    MPI_Reduce_scatter(ints, more_ints, counts[rank == 3], MPI_INT, MPI_SUM, WORLD);  // @shares
}

static void collective_types(void) {
    for (int i = 0; i < 3; ++i) MPI_Bcast(ints, 4, rank == 0 ? MPI_INT : MPI_FLOAT, 0, WORLD);  // @bcast types
    MPI_Alltoall(ints, 1, MPI_INT, more_ints, 1, rank == 2 ? MPI_FLOAT : MPI_INT, WORLD);       // @alltoall types
}

static void neighbors(void) {
    MPI_Comm ring;
    MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &ring);
    MPI_Comm_set_name(ring, "ring\n\033[2J");
    MPI_Neighbor_allgather(ints, rank == 1 ? 1 : 2, MPI_INT, more_ints, 2, MPI_INT, ring);  // @neighbors
}

static MPI_Comm halves(void) {
    MPI_Comm half;
    MPI_Comm_split(WORLD, rank / 2, 0, &half);
    return half;
}

static void across(void) {
    MPI_Comm inter;
    MPI_Intercomm_create(halves(), 0, WORLD, rank < 2 ? 2 : 0, 0, &inter);
    MPI_Bcast(ints, 1, MPI_INT, (int[]){MPI_ROOT, MPI_PROC_NULL, 0, 1}[rank], inter);  // @across
}

static void types(void) {
    for (int i = 0; i < 3; ++i) {
        if (rank % 2 == 0) MPI_Send(ints, 4, MPI_INT, rank + 1, 7, WORLD);                             // @send ints
        if (rank % 2 == 1) MPI_Recv(ints, 8, MPI_FLOAT, MPI_ANY_SOURCE, 7, WORLD, MPI_STATUS_IGNORE);  // @recv floats
    }
}

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second) {
    MPI_Datatype pair;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){first, second}, &pair);
    MPI_Type_commit(&pair);
    return pair;
}

static void short_floats(void) {
    if (rank == 0) MPI_Send(ints, 4, MPIX_C_FLOAT16, 1, 0, WORLD);                    // @send binary16
    if (rank == 1) MPI_Recv(ints, 4, MPIX_BFLOAT16, 0, 0, WORLD, MPI_STATUS_IGNORE);  // @recv bfloat16
}

static void swapped_members(void) {
    MPI_Datatype pair = rank == 0 ? pair_of(MPI_INT, MPI_DOUBLE) : pair_of(MPI_DOUBLE, MPI_INT);
    MPI_Message message;
    if (rank == 0) MPI_Ssend(ints, 3, pair, 1, 0, WORLD);  // @send pairs
    if (rank == 1) MPI_Mprobe(0, 0, WORLD, &message, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Mrecv(ints, 3, pair, &message, MPI_STATUS_IGNORE);  // @recv pairs
    MPI_Type_free(&pair);
}

static void too_long(void) {
    if (rank == 0) MPI_Send(ints, 8, MPI_INT, 1, 0, WORLD);                     // @send 8
    if (rank == 1) MPI_Recv(ints, 4, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);  // @recv 4
}

static void buffering(void) {
    MPI_Send(ints, 4, MPI_INT, rank ^ 1, 0, WORLD);  // @send first
    MPI_Recv(more_ints, 4, MPI_INT, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
}

/* No mistake, but the send waits for long. */
static void patient(void) {
    if (rank == 0) MPI_Send(ints, 1, MPI_INT, 1, 0, WORLD);
    if (rank != 1) return;
    int flag = 0;
    for (const double end = MPI_Wtime() + 2.5; MPI_Wtime() < end;) MPI_Iprobe(0, 99, WORLD, &flag, MPI_STATUS_IGNORE);
    MPI_Recv(ints, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void hasty_bcast(void) {
    if (rank == 1) MPI_Recv(ints, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(ints, 1, MPI_INT, 0, WORLD);
    if (rank == 0) MPI_Send(ints, 1, MPI_INT, 1, 0, WORLD);
}

static void changed(void) {
    MPI_Request request;
    MPI_Isend(ints, 4, MPI_INT, rank ^ 1, 0, WORLD, &request);  // @isend
    ++ints[3];
    MPI_Recv(more_ints, 4, MPI_INT, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);  // @wait
}

static void overlap(void) {
    MPI_Datatype every_third;
    MPI_Request requests[2];
    MPI_Type_vector(4, 1, 3, MPI_INT, &every_third);
    MPI_Type_commit(&every_third);
    if (rank == 1) {
        MPI_Irecv(ints, 1, every_third, 0, 0, WORLD, &requests[0]);  // @first irecv
        MPI_Irecv(ints + 5, 4, MPI_INT, 0, 0, WORLD, &requests[1]);  // @second irecv
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    for (int i = 0; i < 2 && rank == 0; ++i) MPI_Send(ints, 4, MPI_INT, 1, 0, WORLD);
    MPI_Type_free(&every_third);
}

static void collective_buffers(void) {
    MPI_Request requests[2];
    MPI_Iallreduce(ints, more_ints, 2, MPI_INT, MPI_SUM, WORLD, &requests[0]);         // @summing
    MPI_Bcast_init(more_ints + 1, 4, MPI_INT, 0, WORLD, MPI_INFO_NULL, &requests[1]);  // @spreading
    MPI_Start(&requests[1]);
    if (rank == 0) ++ints[1];
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);  // @summed
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Request_free(&requests[1]);
}

static void leaks(void) {
    MPI_Comm copy;
    MPI_Datatype row;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &copy);                                             // @dup
    for (int i = 0; i < 3; ++i) MPI_Type_contiguous(8, MPI_INT, &row);      // @contiguous
    if (rank == 3) MPI_Irecv(ints, 1, MPI_INT, 0, 5, WORLD, &request);      // @irecv
    if (rank == 2) MPI_Send_init(ints, 1, MPI_INT, 0, 5, WORLD, &request);  // @send_init
    if (rank == 0) MPI_Send(ints, 2, MPI_INT, 1, 9, WORLD);                 // @stray send
}

static void accept_and_connect(void) {
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm half = halves(), inter;
    if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, MPI_MAX_PORT_NAME, MPI_CHAR, 0, WORLD);
    if (rank == 0) MPI_Comm_accept(port, MPI_INFO_NULL, 0, half, &inter);   // @accept
    if (rank != 0) MPI_Comm_connect(port, MPI_INFO_NULL, 0, half, &inter);  // @connect
    if (rank == 0) MPI_Close_port(port);
    MPI_Comm_disconnect(&inter);
    MPI_Comm_free(&half);
}

MPI_Datatype overlapping_type(void) {
    MPI_Datatype type;
    MPI_Type_create_indexed_block(3, 1, (int[]){0, 2, 0}, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

static void self_overlap(void) {
    MPI_Datatype twice = overlapping_type();
    MPI_File file;
    MPI_Request request;
    if (rank == 0) MPI_Send(ints, 1, MPI_INT, 1, 0, WORLD);
    if (rank == 1) MPI_Recv(ints, 1, twice, 0, 0, WORLD, MPI_STATUS_IGNORE);                    // @recv twice
    MPI_Bcast(ints, 1, twice, 0, WORLD);                                                        // @bcast twice
    MPI_Gatherv(ints, 2, MPI_INT, more_ints, (int[]){2, 2}, (int[]){0, 1}, MPI_INT, 1, WORLD);  // @gather twice
    if (rank == 1) {
        MPI_File_open(MPI_COMM_SELF, "/proc/self/exe", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
        MPI_File_read(file, ints, 1, twice, MPI_STATUS_IGNORE);  // @read twice
        MPI_File_close(&file);
        MPI_Precv_init(ints, 1, 1, twice, MPI_PROC_NULL, 0, WORLD, MPI_INFO_NULL, &request);  // @precv twice
        MPI_Request_free(&request);
    }
    MPI_Type_free(&twice);
}

static void freed_receive(void) {
    MPI_Request request;
    MPI_Irecv(more_ints, 4, MPI_INT, rank ^ 1, 0, WORLD, &request);  // @irecv to free
    MPI_Request_free(&request);                                      // @free
    MPI_Send(ints, 4, MPI_INT, rank ^ 1, 0, WORLD);
}

int main(int argc, char** argv) {
    const struct Mistake mistakes[] = {MISTAKE(order),
                                       MISTAKE(skipped),
                                       MISTAKE(constructor),
                                       MISTAKE(root),
                                       MISTAKE(operation),
                                       MISTAKE(nonblocking),
                                       MISTAKE(persistent),
                                       MISTAKE(length),
                                       MISTAKE(block),
                                       MISTAKE(shares),
                                       MISTAKE(collective_types),
                                       MISTAKE(neighbors),
                                       MISTAKE(across),
                                       MISTAKE(types),
                                       MISTAKE(short_floats),
                                       MISTAKE(swapped_members),
                                       MISTAKE(too_long),
                                       MISTAKE(buffering),
                                       MISTAKE(patient),
                                       MISTAKE(hasty_bcast),
                                       MISTAKE(changed),
                                       MISTAKE(overlap),
                                       MISTAKE(collective_buffers),
                                       MISTAKE(leaks),
                                       MISTAKE(accept_and_connect),
                                       MISTAKE(self_overlap),
                                       MISTAKE(freed_receive),
                                       {NULL, NULL}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    for (int table = 0; table < 2 && argc == 2; ++table) {
        for (const struct Mistake* row = table == 0 ? mistakes : window_mistakes; row->name != NULL; ++row) {
            if (strcmp(argv[1], row->name) == 0) row->make();
        }
    }
    MPI_Finalize();  // @finalize
    if (rank == 0) puts("finished");
}
