chorus_mpi_program(limits limits.cpp growth.cpp)

# Each in a job of its own, because a process's peak memory never goes down.
foreach(case huge_message many_communicators waiting_is_free flood_of_blocking_sends flood_of_nonblocking_sends
        short_sends_are_buffered many_nonblocking_collectives many_persistent_collectives many_partitioned_requests
        tags_leave_nothing_behind an_automatic_buffer_drops_what_has_been_received)
    chorus_mpi_test(limits RANKS 2 AS ${case} ARGS ${case} LABELS limits)
endforeach()
chorus_mpi_test(limits RANKS 2 AS huge_message_in_chunks ARGS huge_message ENV CHORUS_SINGLE_COPY=0 LABELS limits)
chorus_mpi_test(limits RANKS 256 AS many_ranks ARGS many_ranks LABELS limits)
