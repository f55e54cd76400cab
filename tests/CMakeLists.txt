find_package(GTest REQUIRED)
find_package(fmt REQUIRED)  # Unit tests include the core's headers.

# Tests are built to be quick to compile; the library under test keeps its own optimisation.
add_compile_options(-O0)

add_library(test_support STATIC support/cases.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC mpi_abi)

# chorus_mpi_program(NAME SOURCE...): a program of CASEs, from support/cases.hpp.
function(chorus_mpi_program name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE test_support)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# chorus_mpi_test(PROGRAM RANKS n... [AS suffix] [ARGS case...] [ENV NAME=value...] [LABELS label...] [TIMEOUT seconds])
# A test for each number of ranks. The default label, "mpi", promises that it passes over any transport.
function(chorus_mpi_test program)
    cmake_parse_arguments(test "" "AS;TIMEOUT" "RANKS;ARGS;ENV;LABELS" ${ARGN})
    if(NOT test_LABELS)
        set(test_LABELS mpi)
    endif()
    if(NOT test_TIMEOUT)
        set(test_TIMEOUT 120)
    endif()
    foreach(ranks IN LISTS test_RANKS)
        string(JOIN . name ${program} ${test_AS} ${ranks})
        if(CMAKE_CROSSCOMPILING AND ranks EQUAL 1)
            add_test(NAME ${name} COMMAND ${program} ${test_ARGS})
        else()  # An emulator does not follow mpiexec into its ranks, so each gets its own.
            add_test(NAME ${name}
                COMMAND mpiexec -n ${ranks} ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${program}> ${test_ARGS})
        endif()
        set_tests_properties(${name} PROPERTIES TIMEOUT ${test_TIMEOUT} ENVIRONMENT "${test_ENV}" LABELS "${test_LABELS}")
    endforeach()
endfunction()

# chorus_unit_test(NAME SOURCE...): GoogleTest, with the core's rooms linked in.
function(chorus_unit_test name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE chorus_core chorus_base GTest::gtest_main)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 120 LABELS unit)
endfunction()

# chorus_script_test(FILE.py): Python's unittest, for what users do from a shell. It finds the build tree, which is laid
# out like an installation, in PREFIX, and this folder's programs in its working directory.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
function(chorus_script_test script)
    cmake_path(GET script STEM name)
    add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${script})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS script
        ENVIRONMENT "PREFIX=${PROJECT_BINARY_DIR};SANITIZE=${CHORUS_SANITIZE};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support")
endfunction()

# chorus_fabric_wrapper(NAME SOURCE): a libfabric.so.1 in the folder NAME; see network/wrapped_fabric.hpp.
find_library(CHORUS_LIBFABRIC fabric)
function(chorus_fabric_wrapper name source)
    add_library(${name} SHARED ${source} ${PROJECT_SOURCE_DIR}/tests/network/wrapped_fabric.cpp)
    target_include_directories(${name} PRIVATE ..)
    target_compile_definitions(${name} PRIVATE REAL_LIBFABRIC="${CHORUS_LIBFABRIC}")
    set_target_properties(${name} PROPERTIES OUTPUT_NAME fabric SOVERSION 1
        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
endfunction()

file(GLOB areas CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(area IN LISTS areas)
    cmake_path(GET area PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
