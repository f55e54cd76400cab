chorus_mpi_program(callbacks callbacks.cpp)
chorus_mpi_test(callbacks RANKS 1 2 LABELS mpi threads)

chorus_mpi_program(any_level any_level.cpp)
chorus_mpi_test(any_level RANKS 1 2 LABELS mpi threads)

chorus_mpi_program(sides sides.cpp)
target_link_libraries(sides PRIVATE test_payload)
chorus_mpi_test(sides RANKS 1 2 3 ENV CHORUS_SIDE_WORKERS=3 LABELS shm threads)
chorus_mpi_test(sides RANKS 2 AS cramped LABELS shm threads
                ENV CHORUS_SIDE_WORKERS=3 CHORUS_INBOX_SLOTS=8 CHORUS_UNEXPECTED_LIMIT=1KiB CHORUS_SINGLE_COPY=0)
chorus_mpi_test(sides RANKS 2 AS sleepy ENV CHORUS_SIDE_WORKERS=3 CHORUS_SPIN_TIME=0 CHORUS_YIELD_TIME=0 LABELS shm threads)
