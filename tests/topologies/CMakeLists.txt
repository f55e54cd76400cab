chorus_mpi_program(topologies shapes.cpp neighbors.cpp)
target_link_libraries(topologies PRIVATE collective_trials)
chorus_mpi_test(topologies RANKS 1 2 6)
chorus_mpi_test(topologies RANKS 4 AS unbuffered ENV CHORUS_EAGER_LIMIT=0)
