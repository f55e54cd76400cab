chorus_mpi_program(io_model model.cpp forms.cpp scratch.cpp ../datatypes/type_map.cpp)
chorus_mpi_test(io_model RANKS 1 2 5)
chorus_mpi_test(io_model RANKS 3 AS unbuffered ENV CHORUS_EAGER_LIMIT=0)

chorus_mpi_program(io_files files.cpp views.cpp pointers.cpp representations.cpp waiting.cpp many.cpp forms.cpp
    scratch.cpp)
chorus_mpi_test(io_files RANKS 1 3)

# Its own pread, pwrite, fsync and fcntl take the place of the C library's.
chorus_mpi_program(io_faults faults.cpp locks.cpp forms.cpp scratch.cpp)
set_target_properties(io_faults PROPERTIES ENABLE_EXPORTS ON)
chorus_mpi_test(io_faults RANKS 1 3)

chorus_mpi_program(io_threads threads.cpp scratch.cpp)
chorus_mpi_test(io_threads RANKS 2 LABELS mpi threads)

chorus_script_test(test_io_across_machines.py)
set_tests_properties(test_io_across_machines PROPERTIES LABELS cluster)
