chorus_mpi_program(recovery_calls calls.cpp)
chorus_mpi_test(recovery_calls RANKS 1 4)

# Ranks of these die, so scripts run them.
chorus_mpi_program(dying dying.cpp)
add_executable(survivor survivor.cpp)
target_link_libraries(survivor PRIVATE mpi_abi)
set_target_properties(survivor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

chorus_script_test(test_deaths.py)
chorus_script_test(test_random_kills.py)
set_tests_properties(test_random_kills PROPERTIES LABELS "script;abuse")
chorus_script_test(test_lost_hosts.py)
set_tests_properties(test_lost_hosts PROPERTIES LABELS cluster)
