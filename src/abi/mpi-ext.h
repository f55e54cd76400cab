/* Programs written for Open MPI look for extensions in this header. Chorus declares all of its own in mpi.h. */
#ifndef CHORUS_MPI_EXT_H
#define CHORUS_MPI_EXT_H

#include "mpi.h"

/* MPIX_Query_cuda_support and MPIX_Query_rocm_support exist, whatever they answer. */
#define OMPI_HAVE_MPI_EXT_CUDA 1
#define OMPI_HAVE_MPI_EXT_ROCM 1

/* MPIX_Continue and its relatives. */
#define OMPI_HAVE_MPI_EXT_CONTINUE 1

/* MPIX_Comm_revoke and its relatives. */
#define OMPI_HAVE_MPI_EXT_FTMPI 1
#define OMPI_HAVE_MPIX_COMM_ACK_FAILED 1
#define OMPI_HAVE_MPIX_COMM_GET_FAILED 1
#define OMPI_HAVE_MPIX_COMM_ISHRINK 1

#endif
