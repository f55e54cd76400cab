/* Programs written for Open MPI look for extensions in this header. Chorus declares all of its own in mpi.h. */
#ifndef CHORUS_MPI_EXT_H
#define CHORUS_MPI_EXT_H

#include "mpi.h"

/* MPIX_Continue and its relatives. */
#define OMPI_HAVE_MPI_EXT_CONTINUE 1

#endif
