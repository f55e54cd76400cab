chorus_unit_test(pmi_test pmi_test.cpp)

add_executable(launched launched.cpp)
target_link_libraries(launched PRIVATE mpi_abi)
set_target_properties(launched PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
chorus_script_test(test_other_launchers.py)
set_tests_properties(test_other_launchers PROPERTIES LABELS cluster)
