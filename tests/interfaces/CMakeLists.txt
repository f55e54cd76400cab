# These need both vendors' interfaces, and their own headers and libraries to compare with.
find_program(MPICH_WRAPPER mpicc.mpich)
find_program(OPENMPI_WRAPPER mpicc.openmpi)
if(NOT (TARGET mpi_mpich AND TARGET mpi_openmpi))
    return()
elseif(NOT (MPICH_WRAPPER AND OPENMPI_WRAPPER))
    message(WARNING "The vendors' interfaces will not be tested: that takes Debian's libmpich-dev and libopenmpi-dev")
    return()
endif()

chorus_script_test(vendor_values.py)
chorus_script_test(redirection.py)
chorus_script_test(vendor_libraries.py)

# Other areas' cases in which constants and handles pass in and out, compiled with each vendor's own header.
set(borrowed_cases
    support/cases.cpp
    errors/handlers.cpp
    datatypes/constructors.cpp datatypes/markers.cpp datatypes/type_map.cpp
    extensions/sparse.cpp
    io/files.cpp io/pointers.cpp io/scratch.cpp
    objects/attributes.cpp objects/communicators.cpp objects/groups.cpp
    one_sided/epochs.cpp one_sided/objects.cpp
    point_to_point/generalized.cpp point_to_point/payload.cpp point_to_point/probes.cpp point_to_point/requests.cpp
    recovery/calls.cpp
    topologies/shapes.cpp)
list(TRANSFORM borrowed_cases PREPEND ../)

foreach(vendor mpich openmpi)
    string(TOUPPER ${vendor} VENDOR)
    execute_process(COMMAND ${${VENDOR}_WRAPPER} -show OUTPUT_VARIABLE flags COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCH "-I([^ ]+)" flags "${flags}")
    set(include ${CMAKE_CURRENT_BINARY_DIR}/${vendor})
    execute_process(COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/complete_header.py ${CMAKE_MATCH_1}/mpi.h
                    ${PROJECT_BINARY_DIR}/gen/${vendor}/mpi.h ${include}/mpi.h ${CMAKE_C_COMPILER} COMMAND_ERROR_IS_FATAL ANY)

    add_library(${vendor}_header INTERFACE)
    target_include_directories(${vendor}_header SYSTEM INTERFACE ${include} ${CMAKE_MATCH_1})
    target_include_directories(${vendor}_header INTERFACE ..)
    target_compile_options(${vendor}_header INTERFACE -Wno-deprecated-declarations)
    target_link_libraries(${vendor}_header INTERFACE $<LINK_ONLY:mpi_${vendor}>)

    add_library(borrowed_for_${vendor} OBJECT ${borrowed_cases})
    target_link_libraries(borrowed_for_${vendor} PRIVATE ${vendor}_header)
    set_target_properties(borrowed_for_${vendor} PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)

    # As with a user's program, only mpiexec can lead it to our library.
    add_executable(as_${vendor} $<TARGET_OBJECTS:borrowed_for_${vendor}> conversions.cpp)
    target_link_libraries(as_${vendor} PRIVATE ${vendor}_header)
    set_target_properties(as_${vendor} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} SKIP_BUILD_RPATH ON)
    chorus_mpi_test(as_${vendor} RANKS 2)
endforeach()
