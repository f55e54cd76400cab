// The calls of fault tolerance while nobody dies, which need no flag.
#include <vector>

#include "support/cases.hpp"

using namespace test;

namespace {

/// A duplicate of the world whose errors return.
struct Copy {
    Copy() {
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    }
    Copy(const Copy&) = delete;
    Copy& operator=(const Copy&) = delete;
    ~Copy() { MPI_Comm_free(&comm); }

    MPI_Comm comm = MPI_COMM_NULL;
};

}  // namespace

CASE(nothing_has_failed) {
    int* tolerant = nullptr;
    int flag = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, static_cast<void*>(&tolerant), &flag);
    CHECK(flag == 1 && *tolerant == 0);
    MPIX_Comm_is_revoked(MPI_COMM_WORLD, &flag);
    CHECK_EQ(flag, 0);
    MPI_Group failed = MPI_GROUP_NULL;
    MPIX_Comm_get_failed(MPI_COMM_WORLD, &failed);
    CHECK(failed == MPI_GROUP_EMPTY);
    int acknowledged = -1;
    MPIX_Comm_ack_failed(MPI_COMM_WORLD, size, &acknowledged);
    CHECK_EQ(acknowledged, 0);
    const ErrorsReturn errors;
    CHECK_ERROR(MPIX_Comm_ack_failed(MPI_COMM_WORLD, -1, &acknowledged), MPI_ERR_ARG, "num_to_ack");
}

CASE(a_revocation_ends_what_is_under_way) {
    const Copy copy;
    const int next = (rank + 1) % size;
    std::vector<int> long_message(1 << 18);
    int room[3]{};
    MPI_Request requests[5];
    MPI_Irecv(room, 1, MPI_INT, MPI_ANY_SOURCE, 1, copy.comm, &requests[0]);
    MPI_Issend(&rank, 1, MPI_INT, next, 2, copy.comm, &requests[1]);
    MPI_Isend(long_message.data(), static_cast<int>(long_message.size()), MPI_INT, next, 3, copy.comm, &requests[2]);
    MPI_Precv_init(&room[1], 1, 1, MPI_INT, next, 4, copy.comm, MPI_INFO_NULL, &requests[3]);
    MPI_Start(&requests[3]);
    MPI_Isendrecv(&rank, 1, MPI_INT, next, 5, &room[2], 1, MPI_INT, next, 6, copy.comm, &requests[4]);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == size - 1) MPIX_Comm_revoke(copy.comm);
    CHECK_EQ(MPI_Barrier(copy.comm), MPIX_ERR_REVOKED);
    for (MPI_Request& request : requests) CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    MPI_Request_free(&requests[3]);
}

static int heard = MPI_SUCCESS;
static void hear(MPI_Comm* /*comm*/, int* code, ...) { heard = *code; }

CASE(a_handler_gets_the_error_of_the_request_that_has_failed) {
    const Copy copy;
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_create_errhandler(hear, &handler);
    MPI_Comm_set_errhandler(copy.comm, handler);
    MPI_Errhandler_free(&handler);
    MPIX_Comm_revoke(copy.comm);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(nullptr, 0, MPI_INT, rank, 0, copy.comm, &request);
    CHECK_ERROR(MPI_Waitall(1, &request, MPI_STATUSES_IGNORE), MPI_ERR_IN_STATUS, "MPIX_ERR_REVOKED");
    CHECK_EQ(heard, MPIX_ERR_REVOKED);
}

CASE(a_revoked_communicator_refuses_all_but_agreement) {
    const Copy copy;
    MPIX_Comm_revoke(copy.comm);
    int value = 0;
    MPI_Comm other = MPI_COMM_NULL;
    MPI_Win window = MPI_WIN_NULL;
    CHECK_ERROR(MPI_Send(&rank, 1, MPI_INT, rank, 0, copy.comm), MPIX_ERR_REVOKED, "has been revoked");
    CHECK_EQ(MPI_Recv(&value, 1, MPI_INT, rank, 0, copy.comm, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    CHECK_EQ(MPI_Probe(MPI_ANY_SOURCE, 0, copy.comm, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    CHECK_EQ(MPI_Comm_dup(copy.comm, &other), MPIX_ERR_REVOKED);
    CHECK_EQ(MPI_Win_create(&value, sizeof value, 1, MPI_INFO_NULL, copy.comm, &window), MPIX_ERR_REVOKED);
    MPI_Request requests[2];
    CHECK_EQ(MPI_Isend(&rank, 1, MPI_INT, rank, 0, copy.comm, &requests[0]), MPI_SUCCESS);
    CHECK_EQ(MPI_Ibcast(&value, 1, MPI_INT, 0, copy.comm, &requests[1]), MPI_SUCCESS);
    for (MPI_Request& request : requests) CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);

    value = ~(1 << rank);
    CHECK_EQ(MPIX_Comm_agree(copy.comm, &value), MPI_SUCCESS);
    CHECK_EQ(value, ~0 << size);
    CHECK_EQ(MPIX_Comm_shrink(copy.comm, &other), MPI_SUCCESS);
    MPIX_Comm_is_revoked(other, &value);
    CHECK_EQ(value, 0);
    MPI_Allreduce(&rank, &value, 1, MPI_INT, MPI_MAX, other);
    CHECK_EQ(value, size - 1);
    MPI_Comm_free(&other);
}
