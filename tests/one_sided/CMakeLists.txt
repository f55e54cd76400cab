chorus_mpi_program(one_sided model.cpp atomicity.cpp transfers.cpp epochs.cpp objects.cpp errors.cpp other_groups.cpp
                   waiting.cpp)
set_source_files_properties(model.cpp PROPERTIES COMPILE_OPTIONS -O1)
chorus_mpi_test(one_sided RANKS 1 2 3)
set(heavy random_accesses_match_a_model updates_are_atomic locks_exclude)
chorus_mpi_test(one_sided RANKS 2 AS no_kernel_copy ARGS ${heavy} ENV CHORUS_SINGLE_COPY=0)
chorus_mpi_test(one_sided RANKS 2 3 AS alloc_mem ARGS ${heavy} ENV CHORUS_SHARED_ALLOC_FROM=1)
# Every wait goes to sleep, so a lost wake-up is a hang.
chorus_mpi_test(one_sided RANKS 3 AS sleepy ARGS ${heavy} ENV CHORUS_SPIN_TIME=0 CHORUS_YIELD_TIME=0 CHORUS_INBOX_SLOTS=8)

chorus_mpi_test(one_sided RANKS 4 AS siblings ARGS on_sibling_communicators)

chorus_mpi_program(failed_window_calls failed_calls.cpp)
chorus_mpi_test(failed_window_calls RANKS 2 ENV CHORUS_TRANSPORT=tcp CHORUS_INTERFACES=lo LABELS network)

chorus_mpi_program(one_sided_threads threads.cpp)
chorus_mpi_test(one_sided_threads RANKS 2 LABELS mpi threads)

chorus_mpi_program(window_handover handover.cpp)
chorus_mpi_test(window_handover RANKS 2 LABELS one_machine)

chorus_mpi_program(alloc_mem alloc_mem.cpp)
chorus_mpi_test(alloc_mem RANKS 3 LABELS shm)

chorus_mpi_program(forked_blocks fork.cpp)
chorus_mpi_test(forked_blocks RANKS 2 LABELS shm)

chorus_mpi_program(independence independence.cpp)
chorus_mpi_test(independence RANKS 2 AS epochs ARGS epochs_need_no_call_by_the_target the_thread_runs_no_callbacks
                LABELS mpi threads)
chorus_mpi_test(independence RANKS 2 AS on_demand ARGS the_thread_starts_only_when_needed LABELS shm threads)
chorus_mpi_test(independence RANKS 2 AS nonblocking ARGS nonblocking_operations_need_no_calls
                ENV CHORUS_PROGRESS_THREAD=1 LABELS mpi threads)
chorus_mpi_test(independence RANKS 2 AS idle ARGS the_thread_sleeps_when_idle ENV CHORUS_PROGRESS_THREAD=1 LABELS shm threads)
