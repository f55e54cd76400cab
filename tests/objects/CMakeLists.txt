chorus_mpi_program(objects groups.cpp communicators.cpp attributes.cpp info.cpp environment.cpp resources.cpp
                   waiting.cpp)
chorus_mpi_test(objects RANKS 1 2 5)
chorus_mpi_test(objects RANKS 2 AS universe ARGS builtin_attributes ENV CHORUS_UNIVERSE_SIZE=9)

chorus_mpi_program(lifecycle lifecycle.cpp)
foreach(level SINGLE FUNNELED SERIALIZED MULTIPLE)
    chorus_mpi_test(lifecycle RANKS 3 AS ${level} ENV THREAD_LEVEL=MPI_THREAD_${level})
endforeach()
