/* Each rank sends a block to six others, which know neither who sends nor how much. It needs 7 ranks or more. */
#include <string.h>

#include "harness.h"
#include "operations.h"

enum { PARTNERS = 6 };

static int partner(int k) { return (rank + 1 + k * (size - 1) / PARTNERS) % size; }

void counted_exchange(long n, long bytes) {
    int sent[size], sent_at[size], received[size], received_at[size];
    for (long i = 0; i < n; i++) {
        memset(sent, 0, sizeof sent);
        memset(sent_at, 0, sizeof sent_at);
        stamp(out, PARTNERS * bytes, i + rank);
        for (int k = 0; k < PARTNERS; k++) {
            sent[partner(k)] = bytes;
            sent_at[partner(k)] = k * bytes;
        }
        MPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, WORLD);
        int total = 0;
        for (int peer = 0; peer < size; total += received[peer++]) received_at[peer] = total;
        MPI_Alltoallv(out, sent, sent_at, MPI_BYTE, in, received, received_at, MPI_BYTE, WORLD);
        CHECK(total == PARTNERS * bytes);
        for (int peer = 0; peer < size; peer++) expect(in + received_at[peer], received[peer], i + peer);
    }
}

/* Receives a block, if one has come, and returns its size. */
static int receive_any(char* room, int tag, long i) {
    int found, bytes;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, WORLD, &found, &status);
    if (!found) return 0;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    MPI_Recv(room, bytes, MPI_BYTE, status.MPI_SOURCE, tag, WORLD, MPI_STATUS_IGNORE);
    expect(room, bytes, i + status.MPI_SOURCE);
    return bytes;
}

void probed_exchange(long n, long bytes) {
    for (long i = 0; i < n; i++) {
        const int tag = i % 2; /* A rank may be one round ahead. */
        MPI_Request sends[PARTNERS], barrier;
        stamp(out, PARTNERS * bytes, i + rank);
        for (int k = 0; k < PARTNERS; k++)
            MPI_Issend(out + k * bytes, bytes, MPI_BYTE, partner(k), tag, WORLD, &sends[k]);
        long total = 0;
        for (int sent = 0; !sent; MPI_Testall(PARTNERS, sends, &sent, MPI_STATUSES_IGNORE))
            total += receive_any(in + total, tag, i);
        MPI_Ibarrier(WORLD, &barrier);
        for (int over = 0; !over; MPI_Test(&barrier, &over, MPI_STATUS_IGNORE))
            total += receive_any(in + total, tag, i);
        CHECK(total == PARTNERS * bytes);
    }
}

#ifdef MPIX_HAVE_SPARSE_ALLTOALLV
void sparse_exchange(long n, long bytes) {
    for (long i = 0; i < n; i++) {
        MPIX_Sparse_block sent[PARTNERS], *received;
        int count;
        stamp(out, PARTNERS * bytes, i + rank);
        for (int k = 0; k < PARTNERS; k++) sent[k] = (MPIX_Sparse_block){partner(k), bytes, out + k * bytes};
        MPIX_Sparse_alltoallv(PARTNERS, sent, MPI_BYTE, &count, &received, MPI_BYTE, WORLD);
        CHECK(count == PARTNERS);
        for (int k = 0; k < count; k++) expect(received[k].buf, bytes, i + received[k].rank);
        MPI_Free_mem(received);
    }
}
#else
void sparse_exchange(long n, long bytes) { counted_exchange(n, bytes); }
#endif
