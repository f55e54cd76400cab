// The C half of mixed.F90.
#include <mpi.h>
#include <stddef.h>

int make_key(void) {
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    return key;
}

void* attribute_in_c(MPI_Fint comm, int key) {
    void* value = NULL;
    int found = 0;
    MPI_Comm_get_attr(MPI_Comm_f2c(comm), key, &value, &found);
    return value;
}

void set_in_c(MPI_Fint comm, int key, void* address) { MPI_Comm_set_attr(MPI_Comm_f2c(comm), key, address); }

// Adds one to the tag and returns it, or returns -1 for MPI_STATUS_IGNORE.
int next_tag_in_c(MPI_F08_status* given) {
    if (given == MPI_F08_STATUS_IGNORE) return -1;
    MPI_Status status;
    MPI_Status_f082c(given, &status);
    ++status.MPI_TAG;
    MPI_Status_c2f08(&status, given);
    return status.MPI_TAG;
}

void start_in_c(MPI_Fint given) {
    MPI_Request request = MPI_Request_f2c(given);
    MPI_Start(&request);
}

void wait_in_c(MPI_Fint* given) {
    MPI_Request request = MPI_Request_f2c(*given);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    *given = MPI_Request_c2f(request);
}

void mpi_op_create_(const void* procedure, const MPI_Fint* commute, MPI_Fint* op, MPI_Fint* ierror);

// Makes operations as Fortran does, until that fails. They are never used, so any address will do for a procedure.
int count_different_operations(MPI_Fint* ierror) {
    static const char procedures[1000];
    const MPI_Fint commute = 0;
    for (int made = 0; made < 1000; ++made) {
        MPI_Fint op = 0;
        mpi_op_create_(&procedures[made], &commute, &op, ierror);
        if (*ierror != MPI_SUCCESS) return made;
        MPI_Op handle = MPI_Op_f2c(op);
        MPI_Op_free(&handle);
    }
    return -1;
}
