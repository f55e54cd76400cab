# The serial references, which the tests of intercommunicators and topologies use too. They touch every byte that the
# sweep sends, so they are worth optimising.
add_library(collective_trials STATIC side.cpp trial.cpp data_trials.cpp reduction_trials.cpp forcing.cpp)
target_link_libraries(collective_trials PUBLIC test_support)
set_source_files_properties(side.cpp trial.cpp reduction_trials.cpp PROPERTIES COMPILE_OPTIONS -O1)

function(chorus_trials_program name)
    chorus_mpi_program(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE collective_trials)
endfunction()

chorus_trials_program(coll_sweep sweep.cpp)
chorus_mpi_test(coll_sweep RANKS 1 2 3 4 5 6 7 8 9 16 33 ARGS over_shared_memory ENV CHORUS_LOG=coll LABELS shm TIMEOUT 300)
chorus_mpi_test(coll_sweep RANKS 5 AS anywhere ARGS over_any_transport ENV CHORUS_LOG=coll SEED=1 TIMEOUT 300)
chorus_mpi_test(coll_sweep RANKS 6 AS unbuffered ARGS over_shared_memory
                ENV CHORUS_LOG=coll SEED=2 CHORUS_EAGER_LIMIT=0 LABELS shm TIMEOUT 300)

chorus_mpi_test(coll_sweep RANKS 5 AS streaming ARGS shared_only
                ENV CHORUS_LOG=coll SEED=4 CHORUS_ALLTOALL_STREAM_FROM=0 LABELS shm TIMEOUT 300)
chorus_mpi_test(coll_sweep RANKS 6 18 AS tree ARGS shared_only
                ENV CHORUS_LOG=coll SEED=3 CHORUS_COLL_TREE=always LABELS shm TIMEOUT 300)

chorus_trials_program(coll_semantics pitfalls.cpp errors.cpp)
chorus_mpi_test(coll_semantics RANKS 1 2 5)
chorus_mpi_test(coll_semantics RANKS 4 AS streaming ENV CHORUS_ALLTOALL_STREAM_FROM=0 LABELS shm)

chorus_trials_program(coll_overlap overlap.cpp)
chorus_mpi_test(coll_overlap RANKS 2 5)
chorus_mpi_test(coll_overlap RANKS 7 AS tree ENV CHORUS_COLL_TREE=always)
chorus_mpi_test(coll_overlap RANKS 3 AS unbuffered ENV CHORUS_EAGER_LIMIT=0)

chorus_trials_program(coll_arena arena.cpp)
chorus_mpi_test(coll_arena RANKS 3 5 ENV CHORUS_LOG=coll LABELS shm)

chorus_trials_program(coll_bits bits.cpp)
chorus_mpi_test(coll_bits RANKS 6 ARGS every_rank_gets_the_same_bits the_order_of_arrival_does_not_matter)
chorus_script_test(test_reproducible.py)

chorus_trials_program(coll_probe probe.cpp)
chorus_script_test(test_selection.py)
chorus_script_test(test_rules.py)

chorus_script_test(test_across_machines.py)
set_tests_properties(test_across_machines PROPERTIES LABELS cluster)
