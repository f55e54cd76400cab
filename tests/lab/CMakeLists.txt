# Tests that need a kernel of their own. `.ci/run lab` runs all that are labelled "lab" in one boot of scripts/lab.
function(chorus_lab_test script)
    chorus_script_test(${script})
    cmake_path(GET script STEM name)
    set_tests_properties(${name} PROPERTIES LABELS lab TIMEOUT 3000)
endfunction()

chorus_mpi_program(nfs nfs.cpp)
chorus_lab_test(test_nfs.py)
