/* Derived datatypes: making them, and sending with them. `bytes` is the data in one. */
#include <stddef.h>
#include <stdlib.h>

#include "harness.h"
#include "operations.h"

struct particle {
    double position[3], unsent[3];
    int kind;
    float unsent_too;
    double charge;
};
enum { SENT_OF_A_PARTICLE = 4 * sizeof(double) + sizeof(int) };

static MPI_Datatype column(long bytes) {
    MPI_Datatype type;
    MPI_Type_vector(bytes / 16, 2, 8, MPI_DOUBLE, &type);
    return type;
}

/* Two layers of a block of cells, across its quickest dimension. */
static MPI_Datatype face(long bytes) {
    const int sizes[3] = {bytes / 256, 18, 18}, part[3] = {bytes / 256, 16, 2}, starts[3] = {0, 1, 0};
    MPI_Datatype type;
    MPI_Type_create_subarray(3, sizes, part, starts, MPI_ORDER_C, MPI_DOUBLE, &type);
    return type;
}

static MPI_Datatype particles(long bytes) {
    const int lengths[3] = {3, 1, 1};
    const MPI_Aint places[3] = {0, offsetof(struct particle, kind), offsetof(struct particle, charge)};
    const MPI_Datatype members[3] = {MPI_DOUBLE, MPI_INT, MPI_DOUBLE};
    MPI_Datatype one, all;
    MPI_Type_create_struct(3, lengths, places, members, &one);
    MPI_Type_contiguous(bytes / SENT_OF_A_PARTICLE, one, &all);
    MPI_Type_free(&one);
    return all;
}

/* Single doubles at uneven distances, as on the border of an unstructured mesh. */
static MPI_Datatype scattered(long bytes) {
    static int places[MiB], known;
    for (; known < bytes / 8; known++) places[known] = known == 0 ? 0 : places[known - 1] + 1 + rand() % 7;
    MPI_Datatype type;
    MPI_Type_create_indexed_block(bytes / 8, 1, places, MPI_DOUBLE, &type);
    return type;
}

typedef MPI_Datatype Maker(long bytes);

static void make_and_free(long n, long bytes, Maker* make) {
    for (long i = 0; i < n; i++) {
        MPI_Datatype type = make(bytes);
        int made;
        MPI_Type_commit(&type);
        MPI_Type_size(type, &made);
        CHECK(made > bytes - SENT_OF_A_PARTICLE && made <= bytes);
        MPI_Type_free(&type);
    }
}

void make_column(long n, long bytes) { make_and_free(n, bytes, column); }
void make_face(long n, long bytes) { make_and_free(n, bytes, face); }
void make_particles(long n, long bytes) { make_and_free(n, bytes, particles); }
void make_scattered(long n, long bytes) { make_and_free(n, bytes, scattered); }

/* Each rank sends to the next, with the datatype on both sides. Its first and last doubles are checked. */
static void shift_with(long n, long bytes, Maker* make) {
    MPI_Datatype type = make(bytes);
    MPI_Aint lower, extent;
    MPI_Type_commit(&type);
    MPI_Type_get_true_extent(type, &lower, &extent);
    double *from = (double*)(out + lower), *to = (double*)(in + lower);
    const long last = extent / 8 - 1;
    const int left = (rank + size - 1) % size;
    for (long i = 0; i < n; i++) {
        from[0] = from[last] = i + rank;
        MPI_Sendrecv(out, 1, type, (rank + 1) % size, 0, in, 1, type, left, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(to[0] == i + left && to[last] == i + left);
    }
    MPI_Type_free(&type);
}

void shift_face(long n, long bytes) { shift_with(n, bytes, face); }
void shift_particles(long n, long bytes) { shift_with(n, bytes, particles); }
void shift_scattered(long n, long bytes) { shift_with(n, bytes, scattered); }
