// Correct uses of MPI that look like mistakes. It needs two to eight ranks, and leaves nothing behind.
#include "innocent.h"

#include <stdio.h>

int rank, size, right, left;
static int ints[256], more_ints[256];
static double doubles[64];

void expect(int holds, const char* condition) {
    if (holds) return;
    fprintf(stderr, "rank %d: expected %s\n", rank, condition);
    MPI_Abort(WORLD, 1);
}

static MPI_Datatype committed(MPI_Datatype* type) {
    MPI_Type_commit(type);
    return *type;
}

static void pass(const void* data, int count, MPI_Datatype type, int room, MPI_Datatype room_type) {
    MPI_Sendrecv(data, count, type, right, 0, more_ints, room, room_type, left, 0, WORLD, MPI_STATUS_IGNORE);
}

static void signatures(void) {
    MPI_Datatype column, record, two_records, spelled_out;
    MPI_Type_vector(6, 1, 4, MPI_INT, &column);
    MPI_Type_create_struct(2, (int[]){2, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &record);
    MPI_Type_contiguous(2, record, &two_records);
    MPI_Type_create_struct(6, (int[]){1, 0, 1, 1, 1, 1}, (MPI_Aint[]){0, 0, 4, 8, 16, 24},
                           (MPI_Datatype[]){MPI_INT, MPI_FLOAT, MPI_INT, MPI_DOUBLE, MPI_2INT, MPI_DOUBLE},
                           &spelled_out);
    pass(ints, 1, committed(&column), 3, MPI_2INT);
    pass(ints, 6, committed(&record), 3, committed(&spelled_out));
    pass(ints, 3, record, 5, committed(&two_records));  // Ends inside an element,
    pass(ints, 1, MPI_INT, 1, two_records);             // and inside its first member.
    pass(ints, 0, MPI_DOUBLE, 4, MPI_CHAR);
    pass(doubles, 2, MPI_DOUBLE, 16, MPI_BYTE);
    pass(ints, 16, MPI_BYTE, 4, MPI_INT);
    pass(ints, 1, record, 64, MPI_PACKED);
    int position = 0;
    MPI_Pack(doubles, 1, record, ints, sizeof ints, &position, WORLD);
    pass(ints, position, MPI_PACKED, 1, record);
    MPI_Bcast(ints, rank == 0 ? position : 1, rank == 0 ? MPI_PACKED : record, 0, WORLD);
    MPI_Bcast(ints, rank == 0 ? 1 : 6, rank == 0 ? column : MPI_INT, 0, WORLD);
    MPI_Bcast(ints, 0, rank == 0 ? MPI_INT : MPI_DOUBLE, 0, WORLD);
    MPI_Allgather(ints, 1, column, more_ints, 3, MPI_2INT, WORLD);
    MPI_Gather(ints, 4, MPI_BYTE, more_ints, 1, MPI_INT, 1, WORLD);
    MPI_Type_free(&column);
    MPI_Type_free(&record);
    MPI_Type_free(&two_records);
    MPI_Type_free(&spelled_out);
}

/// Messages of different types share an envelope, and their receives complete in another order than they match.
static void orders(void) {
    const MPI_Datatype types[] = {MPI_INT, MPI_FLOAT, MPI_SHORT, MPI_UNSIGNED, MPI_CHAR};
    MPI_Request sends[5], receives[4];
    MPI_Message message;
    for (int i = 0; i < 5; ++i) MPI_Isend(ints, 1, types[i], right, 1, WORLD, &sends[i]);
    MPI_Irecv(more_ints, 1, types[0], MPI_ANY_SOURCE, 1, WORLD, &receives[0]);
    MPI_Irecv(more_ints + 1, 1, types[1], left, MPI_ANY_TAG, WORLD, &receives[1]);
    MPI_Mprobe(left, 1, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Irecv(more_ints + 3, 1, types[3], MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &receives[2]);
    MPI_Irecv(more_ints + 4, 1, types[4], left, 1, WORLD, &receives[3]);
    for (int i = 3; i >= 0; --i) MPI_Wait(&receives[i], MPI_STATUS_IGNORE);
    MPI_Mrecv(more_ints + 2, 1, types[2], &message, MPI_STATUS_IGNORE);
    MPI_Waitall(5, sends, MPI_STATUSES_IGNORE);
}

static void cancels(void) {
    MPI_Request request;
    MPI_Status status;
    int cancelled = 0;
    MPI_Irecv(more_ints, 1, MPI_FLOAT, left, 2, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_Issend(doubles, 1, MPI_DOUBLE, right, 2, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    EXPECT(cancelled);
    MPI_Barrier(WORLD);
    MPI_Sendrecv(ints, 1, MPI_INT, right, 2, more_ints, 1, MPI_INT, left, 2, WORLD, MPI_STATUS_IGNORE);
}

static void send_modes(void) {
    static char room[1024];
    void* detached;
    int bytes, value = rank;
    MPI_Request requests[2];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    EXPECT(MPI_Bsend(doubles, 1, MPI_DOUBLE, right, 3, WORLD) != MPI_SUCCESS);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Buffer_attach(room, sizeof room);
    for (int tag = 3; tag < 5; ++tag) {
        MPI_Bsend(&value, 1, MPI_INT, right, tag, WORLD);
        MPI_Recv(&value, 1, MPI_INT, left, tag, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Buffer_detach(&detached, &bytes);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, left, 5, right, 5, WORLD, MPI_STATUS_IGNORE);
    MPI_Isendrecv_replace(&value, 1, MPI_INT, left, 5, right, 5, WORLD, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    EXPECT(value == rank);
    MPI_Sendrecv(ints, 1, MPI_INT, MPI_PROC_NULL, 0, ints, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);

    MPI_Recv_init(more_ints, 1, MPI_INT, left, 6, WORLD, &requests[0]);
    MPI_Send_init(&value, 1, MPI_INT, right, 6, WORLD, &requests[1]);
    for (value = 0; value < 3; ++value) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        EXPECT(more_ints[0] == value);
        pass(ints, 1, MPI_INT, 1, MPI_INT);  // Into the buffer of an inactive request.
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void buffers(void) {
    MPI_Datatype column;
    MPI_Request requests[4];
    MPI_Type_vector(8, 1, 4, MPI_INT, &column);
    MPI_Irecv(more_ints, 1, committed(&column), left, 7, WORLD, &requests[0]);
    MPI_Irecv(more_ints + 1, 1, column, left, 7, WORLD, &requests[1]);
    MPI_Irecv(more_ints, 0, MPI_INT, left, 7, WORLD, &requests[2]);
    MPI_Isend(ints, 1, column, right, 7, WORLD, &requests[3]);
    ++ints[1];  // In a gap.
    MPI_Send(ints, 1, column, right, 7, WORLD);
    MPI_Send(ints, 0, MPI_INT, right, 7, WORLD);
    for (int done = 0; !done;) MPI_Request_get_status(requests[3], &done, MPI_STATUS_IGNORE);
    ++ints[0];
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&column);

    MPI_Isend(ints, 1, MPI_INT, right, 8, WORLD, &requests[0]);
    MPI_Request_free(&requests[0]);
    MPI_Recv(more_ints, 1, MPI_INT, left, 8, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
}

static void layouts(void) {
    MPI_Datatype column, transposed, backwards, twice;
    MPI_Type_vector(4, 1, 4, MPI_INT, &column);
    MPI_Type_create_resized(column, 0, sizeof(int), &transposed);
    MPI_Type_create_indexed_block(3, 2, (int[]){4, 2, 0}, MPI_INT, &backwards);
    MPI_Type_create_indexed_block(2, 1, (int[]){0, 0}, MPI_INT, &twice);
    pass(ints, 16, MPI_INT, 4, committed(&transposed));
    pass(ints, 6, MPI_INT, 1, committed(&backwards));

    // What is only read may overlap itself, and what is not significant may be anything.
    pass(ints, 1, committed(&twice), 2, MPI_INT);
    MPI_Bcast(ints, rank == 0 ? 1 : 2, rank == 0 ? twice : MPI_INT, 0, WORLD);
    MPI_Gather(ints, 4, MPI_INT, more_ints, 1, rank == 0 ? committed(&column) : twice, 0, WORLD);
    const int ones[8] = {1, 1, 1, 1, 1, 1, 1, 1}, zeros[8] = {0};
    MPI_Scatterv(ints, ones, zeros, MPI_INT, more_ints, 1, MPI_INT, 0, WORLD);
    MPI_Allgatherv(ints, 1, MPI_INT, more_ints, ones, (int[]){7, 6, 5, 4, 3, 2, 1, 0}, MPI_INT, WORLD);
    MPI_Datatype* const types[] = {&column, &transposed, &backwards, &twice};
    for (int i = 0; i < 4; ++i) MPI_Type_free(types[i]);
}

static void freed_receives(void) {
    MPI_Request request;
    MPI_Irecv(more_ints, 1, MPI_INT, left, 11, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Request_free(&request);
    MPI_Irecv(more_ints, 1, MPI_INT, left, 12, WORLD, &request);
    MPI_Send(ints, 1, MPI_INT, right, 12, WORLD);
    for (int done = 0; !done;) MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}

static void add(void* in, void* inout, int* count, MPI_Datatype* type) {
    for (int i = 0; i < *count && *type == MPI_INT; ++i) ((int*)inout)[i] += ((int*)in)[i];
}

static void add_too(void* in, void* inout, int* count, MPI_Datatype* type) { add(in, inout, count, type); }

static void collectives(void) {
    int counts[8], places[8], sum = 1;
    for (int i = 0; i < size; ++i) counts[i] = i, places[i] = 8 * i;
    const int is_root = rank == 1;
    MPI_Gather(is_root ? MPI_IN_PLACE : ints, 2, is_root ? MPI_DOUBLE : MPI_INT, more_ints, is_root ? 2 : 9, MPI_INT, 1,
               WORLD);
    MPI_Scatterv(ints, counts, places, is_root ? MPI_INT : MPI_DATATYPE_NULL, is_root ? MPI_IN_PLACE : more_ints, rank,
                 MPI_INT, 1, WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 5, MPI_DATATYPE_NULL, ints, counts, places, MPI_INT, WORLD);
    MPI_Alltoall(MPI_IN_PLACE, rank, MPI_DOUBLE, ints, 2, MPI_INT, WORLD);
    MPI_Reduce(is_root ? MPI_IN_PLACE : ints, ints, 3, MPI_INT, MPI_MAX, 1, WORLD);
    MPI_Reduce_scatter(ints, more_ints, counts, MPI_INT, MPI_MAX, WORLD);
    rank == 0 ? MPI_Exscan_c(ints, more_ints, 1, MPI_INT, MPI_MAX, WORLD)
              : MPI_Exscan(ints, more_ints, 1, MPI_INT, MPI_MAX, WORLD);

    MPI_Datatype sent[8], received[8];
    int own_count[8];
    for (int i = 0; i < size; ++i) {
        sent[i] = i == 0 ? MPI_DATATYPE_NULL : i % 2 ? MPI_FLOAT : MPI_INT;
        received[i] = rank % 2 ? MPI_FLOAT : MPI_INT;
        own_count[i] = rank;
        places[i] *= sizeof(int);
    }
    MPI_Alltoallw(ints, counts, places, sent, more_ints, own_count, places, received, WORLD);

    MPI_Op op;
    MPI_Op_create(rank == 0 ? add : add_too, 1, &op);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, op, WORLD);
    EXPECT(sum == size);
    MPI_Op_free(&op);

    // With two ranks, the other is the neighbour on both sides.
    MPI_Comm ring;
    MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &ring);
    MPI_Neighbor_alltoallw(ints, (int[]){1, 2}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_INT, MPI_FLOAT}, more_ints,
                           (int[]){2, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_FLOAT, MPI_INT}, ring);
    MPI_Comm_free(&ring);
}

/// Starting one of these must not wait for the other ranks.
static void nonblocking_collectives(void) {
    MPI_Comm copy;
    MPI_Request requests[4];
    int sum = 1;
    for (int i = 0; i < 16; ++i) more_ints[i] = rank;
    if (rank == 0) MPI_Recv(doubles, 1, MPI_DOUBLE, 1, 9, WORLD, MPI_STATUS_IGNORE);
    MPI_Ibarrier(WORLD, &requests[0]);
    MPI_Comm_idup(WORLD, &copy, &requests[1]);
    MPI_Allreduce_init(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[2]);
    MPI_Bcast_init(ints, 1, MPI_INT, 0, WORLD, MPI_INFO_NULL, &requests[3]);
    if (rank == 1) MPI_Send(doubles, 1, MPI_DOUBLE, 0, 9, WORLD);
    MPI_Start(&requests[2 + rank % 2]);
    MPI_Start(&requests[3 - rank % 2]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    EXPECT(sum == size);
    ++ints[0];
    MPI_Startall(2, &requests[2]);
    MPI_Ialltoall(MPI_IN_PLACE, 0, MPI_INT, more_ints, 1, MPI_INT, WORLD, &requests[0]);
    MPI_Iallgather(MPI_IN_PLACE, 0, MPI_INT, more_ints + 8, 1, MPI_INT, WORLD, &requests[1]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[2]);
    MPI_Request_free(&requests[3]);
    MPI_Ibcast(ints, 1, MPI_INT, 0, copy, &requests[0]);
    MPI_Comm_free(&copy);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

static void intercommunicators(void) {
    MPI_Comm half, inter, merged;
    MPI_Request request;
    const int side = rank % 2;
    int remote_size;
    MPI_Comm_split(WORLD, side, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, 1 - side, 10, &inter);
    MPI_Comm_remote_size(inter, &remote_size);
    const int root = side == 1 ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
    const int idle = root == MPI_PROC_NULL;
    MPI_Bcast(ints, idle ? 9 : 2, idle ? MPI_DOUBLE : MPI_INT, root, inter);
    MPI_Reduce(ints, more_ints, idle ? 9 : 2, MPI_INT, idle ? MPI_MIN : MPI_MAX, root, inter);
    MPI_Igather(ints, side ? 2 : 9, MPI_INT, more_ints, side ? 7 : 2, MPI_INT, root, inter, &request);
    MPI_Allgather(ints, 1 + side, side ? MPI_FLOAT : MPI_INT, doubles, 2 - side, side ? MPI_INT : MPI_FLOAT, inter);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Reduce_scatter_block(ints, more_ints, remote_size, MPI_INT, MPI_MAX, inter);
    MPI_Intercomm_merge(inter, side, &merged);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

static int meet_the_others(MPI_Comm comm, int key, void* value, void* state) {
    (void)comm, (void)key, (void)value, (void)state;
    return MPI_Barrier(WORLD);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    right = (rank + 1) % size;
    left = (rank + size - 1) % size;
    void (*const parts[])(void) = {signatures,         orders,      cancels,
                                   send_modes,         buffers,     layouts,
                                   freed_receives,     collectives, nonblocking_collectives,
                                   intercommunicators, windows};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; ++i) {
        parts[i]();
        MPI_Barrier(WORLD);
    }

    // One rank's last collective comes from inside MPI_Finalize.
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, meet_the_others, &key, NULL);
    rank == 0 ? MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL) : MPI_Barrier(WORLD);
    MPI_Finalize();
}
