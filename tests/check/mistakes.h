// What the files of the program `mistakes` share.
#pragma once

#include <mpi.h>

#define WORLD MPI_COMM_WORLD
#define MISTAKE(name) {#name, name}

struct Mistake {
    const char* name;
    void (*make)(void);
};

extern int rank, size;

/// It ends with an empty row.
extern const struct Mistake window_mistakes[];

/// Two integers in one place, and then a third. The caller frees it.
MPI_Datatype overlapping_type(void);
