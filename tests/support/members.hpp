// For programs that use only sessions.
#pragma once

#include <mpi.h>

/// Makes a communicator of the group, and has its members count themselves.
inline int count_members(MPI_Group group) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_create_from_group(group, "members", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    int members = 1;
    MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_SUM, comm);
    MPI_Comm_free(&comm);
    return members;
}
