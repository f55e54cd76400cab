// A caller hangs up as soon as it has said its last word, which the port must never miss.
#include <array>

#include "support/cases.hpp"

using namespace test;

CASE(every_one_of_many_calls_is_answered) {
    std::array<char, MPI_MAX_PORT_NAME> port{};
    if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port.data());
    MPI_Bcast(port.data(), port.size(), MPI_CHAR, 0, MPI_COMM_WORLD);
    for (int call = 0; call < 30'000; ++call) {
        MPI_Comm joined = MPI_COMM_NULL;
        (rank == 0 ? MPI_Comm_accept : MPI_Comm_connect)(port.data(), MPI_INFO_NULL, 0, MPI_COMM_SELF, &joined);
        int heard = rank == 0 ? call : -1;
        MPI_Bcast(&heard, 1, MPI_INT, rank == 0 ? MPI_ROOT : 0, joined);
        CHECK_EQ(heard, call);
        MPI_Comm_free(&joined);
    }
    if (rank == 0) MPI_Close_port(port.data());
}
