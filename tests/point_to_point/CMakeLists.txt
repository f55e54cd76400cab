add_library(test_payload STATIC payload.cpp)
target_link_libraries(test_payload PUBLIC test_support)
target_compile_options(test_payload PRIVATE -O2)

chorus_mpi_program(point_to_point transfers.cpp probes.cpp requests.cpp generalized.cpp buffers.cpp traffic.cpp
                   partitioned.cpp)
chorus_mpi_program(point_to_point_threads threads.cpp)

foreach(program point_to_point point_to_point_threads)
    target_link_libraries(${program} PRIVATE test_payload)
    set(labels mpi)
    if(program MATCHES threads)
        list(APPEND labels threads)
    endif()
    chorus_mpi_test(${program} LABELS ${labels} RANKS 1 2 3)
    chorus_mpi_test(${program} LABELS ${labels} RANKS 2 AS chunks ENV CHORUS_SINGLE_COPY=0 CHORUS_EAGER_LIMIT=16KiB)
    chorus_mpi_test(${program} LABELS ${labels} RANKS 3 AS tiny_inbox ENV CHORUS_INBOX_SLOTS=8)
    chorus_mpi_test(${program} LABELS ${labels} RANKS 2 AS never_eager ENV CHORUS_EAGER_LIMIT=0 CHORUS_SINGLE_COPY_FROM=0)
    chorus_mpi_test(${program} LABELS ${labels} RANKS 2 AS throttled ENV CHORUS_UNEXPECTED_LIMIT=1KiB)
    # Every wait goes to sleep, so a lost wake-up is a hang.
    chorus_mpi_test(${program} LABELS ${labels} RANKS 2 AS sleepy ENV CHORUS_SPIN_TIME=0 CHORUS_YIELD_TIME=0 CHORUS_INBOX_SLOTS=8)
endforeach()
