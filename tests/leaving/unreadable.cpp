// A send that fails, here because the kernel cannot read its buffer, leaves nothing posted.
#include <sys/mman.h>

#include "support/cases.hpp"

using namespace test;

namespace {

constexpr int length = 4096;

void* unreadable_page() { return mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

}  // namespace

CASE(a_failed_exchange_withdraws_its_receive) {
    const ErrorsReturn returning;
    int first = 0;
    int second = 0;
    MPI_Barrier(MPI_COMM_WORLD);  // A message that has to wait for its connection fails in no call.
    CHECK_ERROR(MPI_Sendrecv(unreadable_page(), length, MPI_BYTE, 1 - rank, 9, &first, 1, MPI_INT, 1 - rank, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE),
                MPI_ERR_BUFFER, "not in readable memory");
    MPI_Barrier(MPI_COMM_WORLD);
    const int sent = 7;
    MPI_Sendrecv(&sent, 1, MPI_INT, 1 - rank, 0, &second, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(first, 0);
    CHECK_EQ(second, sent);
}

CASE(a_failed_start_gives_no_request) {
    const ErrorsReturn returning;
    MPI_Request request = MPI_REQUEST_NULL;
    CHECK_ERROR(MPI_Issend(unreadable_page(), length, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, &request), MPI_ERR_BUFFER,
                "not in readable memory");
    CHECK(request == MPI_REQUEST_NULL);
}
