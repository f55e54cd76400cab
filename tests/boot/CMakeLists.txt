chorus_unit_test(pmi_test pmi_test.cpp placement_test.cpp)

foreach(program launched counted joined straggler)
    add_executable(${program} ${program}.cpp)
    set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
target_link_libraries(launched PRIVATE mpi_abi)
target_link_libraries(counted PRIVATE mpi_abi)
target_link_libraries(straggler PRIVATE mpi_abi)
target_link_libraries(joined PRIVATE chorus_base)

add_library(pmix_stand_in MODULE pmix_stand_in.c)
target_include_directories(pmix_stand_in SYSTEM PRIVATE ${PMIX_INCLUDE_DIRS})
set_target_properties(pmix_stand_in PROPERTIES OUTPUT_NAME pmix SUFFIX .so.2 C_EXTENSIONS ON
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand_in)

chorus_script_test(test_other_launchers.py)
set_tests_properties(test_other_launchers PROPERTIES LABELS cluster)
