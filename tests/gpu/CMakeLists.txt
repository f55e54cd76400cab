# These tests start their ranks without an emulator.
if(CMAKE_CROSSCOMPILING)
    return()
endif()

# With TEST_REAL_GPU=1 in their environment, the tests labelled "gpu" use the machine's driver instead of this.
add_library(cuda_stand_in SHARED stand_in/contexts.cpp stand_in/memory.cpp stand_in/copies.cpp)
target_include_directories(cuda_stand_in PRIVATE .. ../../src)
set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand_in)
target_compile_options(cuda_stand_in PRIVATE -O1)

add_library(test_cuda STATIC cuda.cpp)
target_include_directories(test_cuda PUBLIC .. ../../src)
target_compile_definitions(test_cuda PRIVATE STAND_IN_PATH="$<TARGET_SONAME_FILE:cuda_stand_in>")
add_dependencies(test_cuda cuda_stand_in)

find_path(CHORUS_CUDA_HEADER_FOLDER cuda.h HINTS ENV CUDA_HOME ENV CUDA_PATH ENV CONDA_PREFIX /usr/local/cuda
    PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include targets/sbsa-linux/include
    DOC "Where the CUDA toolkit has cuda.h, with which our declarations are compared")
if(CHORUS_CUDA_HEADER_FOLDER)
    add_library(cuda_declarations OBJECT declarations.cpp)
    target_include_directories(cuda_declarations PRIVATE .. ../../src)
    target_include_directories(cuda_declarations SYSTEM PRIVATE ${CHORUS_CUDA_HEADER_FOLDER})
    add_dependencies(test_cuda cuda_declarations)
endif()

add_library(gpu_plugin MODULE plugin.c)
set_target_properties(gpu_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
chorus_mpi_program(gpu_routes contexts.cpp routes.cpp errors.cpp)
target_link_libraries(gpu_routes PRIVATE test_cuda)
target_compile_definitions(gpu_routes PRIVATE PLUGIN_PATH="$<TARGET_FILE:gpu_plugin>")
add_dependencies(gpu_routes gpu_plugin)
chorus_mpi_test(gpu_routes RANKS 2 LABELS mpi gpu)

if(COMMAND fortran_program)
    fortran_program(gpu_sections F08 ../fortran/support.F90 sections.F90 sections_memory.cpp)
    target_link_libraries(gpu_sections PRIVATE test_cuda)
    chorus_mpi_test(gpu_sections RANKS 2 LABELS mpi gpu)
endif()

if(CHORUS_LIBFABRIC)
    chorus_fabric_wrapper(hmem_fabric stand_in/hmem_fabric.cpp)
    target_link_libraries(hmem_fabric PRIVATE cuda_stand_in)
    chorus_mpi_program(gpu_cards cards.cpp)
    target_link_libraries(gpu_cards PRIVATE test_cuda)
    add_dependencies(gpu_cards hmem_fabric)
    # These need the stand-in, so they have no label "gpu".
    foreach(provider IN ITEMS sockets tcp)
        chorus_mpi_test(gpu_cards RANKS 2 AS ${provider} LABELS network
            ENV LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/hmem_fabric CHORUS_TRANSPORT=ofi FI_PROVIDER=${provider}
                CHORUS_INTERFACES=127.0.0.1 LSAN_OPTIONS=detect_leaks=0)
    endforeach()
endif()

# The other areas' programs, linked once more so that their buffers are in a GPU's memory.
execute_process(COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tools ${Python3_EXECUTABLE} -B
    ${CMAKE_CURRENT_SOURCE_DIR}/write_layer.py ${CMAKE_CURRENT_BINARY_DIR}/device_layer.inc COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS write_layer.py)
add_library(device_heap OBJECT device_heap.cpp)
target_include_directories(device_heap PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(device_heap PUBLIC test_cuda test_support)

# test_on_gpu(PROGRAM RANKS n [AS suffix] [FLAGS for mpiexec...] [ARGS case...] [ENV NAME=value...] [LABEL label])
function(test_on_gpu original)
    cmake_parse_arguments(test "" "RANKS;AS;LABEL" "FLAGS;ARGS;ENV" ${ARGN})
    set(program gpu_${original})
    if(NOT TARGET ${program})
        chorus_mpi_program(${program} $<TARGET_OBJECTS:${original}>)
        target_link_libraries(${program} PRIVATE device_heap $<TARGET_PROPERTY:${original},LINK_LIBRARIES>)
    endif()
    if(NOT test_LABEL)
        set(test_LABEL mpi)
    endif()
    string(JOIN . name ${program} ${test_AS} ${test_RANKS})
    add_test(NAME ${name} COMMAND mpiexec ${test_FLAGS} -n ${test_RANKS} $<TARGET_FILE:${program}> ${test_ARGS})
    # The leak checker does not look into the device's heap for pointers.
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS "${test_LABEL};gpu"
        ENVIRONMENT "LSAN_OPTIONS=detect_leaks=0;${test_ENV}")
endfunction()

test_on_gpu(point_to_point RANKS 3)
test_on_gpu(datatypes RANKS 1)
test_on_gpu(coll_sweep RANKS 3 ARGS over_any_transport ENV CHORUS_LOG=coll)
test_on_gpu(intercomm RANKS 3)
test_on_gpu(topologies RANKS 2)
test_on_gpu(one_sided RANKS 3)
test_on_gpu(io_model RANKS 2)
test_on_gpu(io_files RANKS 1)
test_on_gpu(io_threads RANKS 1)
test_on_gpu(dying RANKS 4 FLAGS --with-ft ulfm ARGS messages)
test_on_gpu(random_programs RANKS 4 ENV RANDOM_SEED=9000 RANDOM_PROGRAMS=3)
test_on_gpu(random_programs RANKS 3 AS threads ENV RANDOM_SEED=9100 RANDOM_THREADS=2 CHORUS_PROGRESS_THREAD=1)
test_on_gpu(random_programs RANKS 3 AS checked FLAGS --check ENV RANDOM_SEED=9200 RANDOM_PROGRAMS=2)
test_on_gpu(random_programs RANKS 5 AS hosts FLAGS --launcher fork --host a:2,b:3 --set interfaces=lo
    ENV RANDOM_SEED=9300 RANDOM_PROGRAMS=2 LABEL network)
