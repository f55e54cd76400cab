chorus_unit_test(network_unit wire_test.cpp address_test.cpp card_test.cpp event_wait_test.cpp)
chorus_unit_test(network_guests guests_test.cpp)

chorus_mpi_program(traffic traffic.cpp)
chorus_mpi_test(traffic RANKS 3)
chorus_mpi_test(traffic RANKS 2 5 AS tcp ENV CHORUS_TRANSPORT=tcp LABELS network)

chorus_mpi_program(registered registered.cpp)
chorus_mpi_test(registered RANKS 2)

# These cases wait for, or die of, what the scripts do to them.
chorus_mpi_program(subject subject.cpp)
chorus_mpi_program(offloaded offloaded.cpp)
foreach(program parting late_session)
    add_executable(${program} ${program}.cpp)
    target_link_libraries(${program} PRIVATE mpi_abi)
    set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

chorus_fabric_wrapper(odd_fabric odd_fabric.cpp)

chorus_script_test(test_connections.py)
chorus_script_test(test_fabric.py)
chorus_script_test(test_namespaces.py)
set_tests_properties(test_namespaces PROPERTIES LABELS cluster)
