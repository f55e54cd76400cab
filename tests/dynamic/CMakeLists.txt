add_executable(visitor visitor.cpp)
target_include_directories(visitor PRIVATE ..)
target_link_libraries(visitor PRIVATE mpi_abi)
set_target_properties(visitor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Some cases need their ranks to share a machine, so only the others are labelled mpi.
chorus_mpi_program(ports ports.cpp)
chorus_mpi_test(ports RANKS 2 5 16 AS growing ARGS growing growing_while_others_wait_for_the_members)
chorus_mpi_test(ports RANKS 2 5 ARGS only_the_roots_arguments_count every_rank_hears_of_a_bad_port
                a_caller_that_gives_up_is_passed_over disconnecting_completes_freed_requests
                meeting_and_parting_wait_for_every_rank)
chorus_mpi_test(ports RANKS 2 5 AS threads ARGS threads_share_a_port closing_a_port_ends_the_accept_of_another_thread
                LABELS mpi threads)
chorus_mpi_test(ports RANKS 3 AS local LABELS one_machine
                ARGS strangers_and_a_wrong_secret_are_dropped joining_leaves_the_socket_as_it_was names
                a_forked_child_neither_holds_nor_closes_ports_and_names)

chorus_mpi_program(spawning spawning.cpp)
target_compile_definitions(spawning PRIVATE VISITOR="$<TARGET_FILE:visitor>")
add_dependencies(spawning visitor)
chorus_mpi_test(spawning RANKS 1 3 ARGS parents_and_children_talk_and_merge several_commands_with_their_own_keys
                every_rank_hears_of_a_failure spawning_waits_for_every_parent
                jobs_that_have_not_met_join_through_their_parents
                children_spawn_and_finalize_while_connected LABELS mpi threads)
chorus_mpi_test(spawning RANKS 1 AS hundreds LABELS one_machine ARGS hundreds_in_a_row_leave_nothing)
chorus_mpi_test(spawning RANKS 1 AS pipes LABELS one_machine ARGS children_do_not_hold_the_parents_pipes_open)

chorus_script_test(test_separate_programs.py)
chorus_script_test(test_separate_machines.py)
set_tests_properties(test_separate_machines PROPERTIES LABELS cluster)

chorus_mpi_program(many_calls many_calls.cpp)
chorus_mpi_test(many_calls RANKS 2 LABELS shm)
