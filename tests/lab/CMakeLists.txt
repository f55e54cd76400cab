# Tests that need a kernel of their own. `.ci/run lab` runs all that are labelled "lab" in one boot of scripts/lab.
function(chorus_lab_test script)
    chorus_script_test(${script})
    cmake_path(GET script STEM name)
    set_tests_properties(${name} PROPERTIES LABELS lab TIMEOUT 3000)
endfunction()

# This one needs the machine of numa.options, so it has a label and a boot of its own.
add_executable(placed placed.cpp)
target_link_libraries(placed PRIVATE mpi_abi)
set_target_properties(placed PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
chorus_lab_test(test_placement.py)
set_tests_properties(test_placement PROPERTIES LABELS numa)

chorus_mpi_program(nfs nfs.cpp)
chorus_lab_test(test_nfs.py)
chorus_lab_test(test_verbs.py)
chorus_lab_test(test_checkpoint.py)

# This one takes minutes, and needs the packages lammps and lammps-examples, so CI leaves it out.
chorus_lab_test(test_checkpoint_lammps.py)
set_tests_properties(test_checkpoint_lammps PROPERTIES LABELS lammps)
