// Messages round the ring of all ranks, which works for one rank too.
#pragma once

#include <utility>

#include "support/cases.hpp"

namespace test {

inline int left() { return (rank + size - 1) % size; }
inline int right() { return (rank + 1) % size; }

inline MPI_Request receive_from_left(int& value, int tag, MPI_Comm comm = MPI_COMM_WORLD) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(&value, 1, MPI_INT, left(), tag, comm, &request);
    return request;
}

/// The receive has been posted, or the message may be buffered.
inline void send_right(int value, int tag, MPI_Comm comm = MPI_COMM_WORLD) {
    MPI_Send(&value, 1, MPI_INT, right(), tag, comm);
}

/// Returns once the left neighbour's earlier messages have arrived.
inline void await_earlier_messages() {
    constexpr int tag = 30'000;
    MPI_Sendrecv(nullptr, 0, MPI_INT, right(), tag, nullptr, 0, MPI_INT, left(), tag, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

inline bool is_done(MPI_Request& request) {
    int flag = 0;
    MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    return flag != 0;
}

inline MPI_Request started_continuations(int flags = 0, int max_poll = 0) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPIX_Continue_init(flags, max_poll, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    return request;
}

inline void wait_and_free(MPI_Request& continuations) {
    MPI_Wait(&continuations, MPI_STATUS_IGNORE);
    MPI_Request_free(&continuations);
}

inline int count_call(int error, void* calls) {
    ++*static_cast<int*>(calls);
    return error;
}

}  // namespace test
