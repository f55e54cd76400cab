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

foreach(area command_line foreign_flags one_machine idle_cpus agents scripts debuggers namespaces slurm slurm_nodes batch_systems)
    chorus_script_test(mpiexec_${area}.py)
endforeach()
set_tests_properties(mpiexec_namespaces mpiexec_slurm mpiexec_slurm_nodes mpiexec_batch_systems PROPERTIES LABELS cluster)
set_tests_properties(mpiexec_idle_cpus PROPERTIES RUN_SERIAL ON)

# Other areas' programs, with a host's ranks side by side ("slot") or interleaved with other hosts' ("node").
function(test_across_hosts mapping program)
    set(name across_hosts.${program}.by_${mapping})
    add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/across_hosts.py
             ${mapping} $<TARGET_FILE:${program}> ${ARGN})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS cluster SKIP_RETURN_CODE 77
        ENVIRONMENT "PREFIX=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support")
endfunction()

foreach(program point_to_point objects topologies intercomm coll_semantics heat)
    test_across_hosts(slot ${program})
endforeach()
foreach(program coll_semantics coll_overlap sample_sort)
    test_across_hosts(node ${program})
endforeach()
