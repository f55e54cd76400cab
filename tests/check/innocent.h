// What the files of the program `innocent` share.
#pragma once

#include <mpi.h>
#include <stddef.h>

#define WORLD MPI_COMM_WORLD
#define EXPECT(condition) expect(condition, #condition)

extern int rank, size, right, left;

void expect(int holds, const char* condition);
void windows(void);
