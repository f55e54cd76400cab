chorus_mpi_program(callbacks callbacks.cpp)
chorus_mpi_test(callbacks RANKS 1 2 LABELS mpi threads)

chorus_mpi_program(any_level any_level.cpp)
chorus_mpi_test(any_level RANKS 1 2 LABELS mpi threads)
