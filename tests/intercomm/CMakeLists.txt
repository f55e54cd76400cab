chorus_mpi_program(intercomm intercomm.cpp)
target_link_libraries(intercomm PRIVATE collective_trials)
chorus_mpi_test(intercomm RANKS 2 3 7)
chorus_mpi_test(intercomm RANKS 5 AS unbuffered ENV CHORUS_EAGER_LIMIT=0)
