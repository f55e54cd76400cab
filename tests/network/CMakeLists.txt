chorus_unit_test(network_unit wire_test.cpp address_test.cpp event_wait_test.cpp)
chorus_unit_test(network_guests guests_test.cpp)

chorus_mpi_program(traffic traffic.cpp)
chorus_mpi_test(traffic RANKS 3)
chorus_mpi_test(traffic RANKS 2 5 AS tcp ENV CHORUS_TRANSPORT=tcp LABELS network)

# These cases wait for, or die of, what the scripts do to them.
chorus_mpi_program(subject subject.cpp)
add_executable(parting parting.cpp)
target_link_libraries(parting PRIVATE mpi_abi)
set_target_properties(parting PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

chorus_script_test(test_connections.py)
chorus_script_test(test_fabric.py)
chorus_script_test(test_namespaces.py)
set_tests_properties(test_namespaces PROPERTIES LABELS cluster)
