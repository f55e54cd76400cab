add_executable(launcher_probe probe.c)
target_link_libraries(launcher_probe PRIVATE mpi_abi)
add_executable(launcher_member member.cpp)
target_link_libraries(launcher_member PRIVATE chorus_base)
add_executable(launcher_deny deny.c)
set_target_properties(launcher_probe launcher_member launcher_deny PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(launcher_units units.cpp)
target_link_libraries(launcher_units PRIVATE chorus_launcher chorus_base GTest::gtest_main)
set_target_properties(launcher_units PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME launcher_units COMMAND launcher_units)
set_tests_properties(launcher_units PROPERTIES TIMEOUT 120 LABELS unit)

foreach(area command_line one_machine agents namespaces slurm)
    chorus_script_test(mpiexec_${area}.py)
endforeach()
set_tests_properties(mpiexec_namespaces mpiexec_slurm PROPERTIES LABELS cluster)
