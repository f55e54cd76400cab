# A case in handlers.cpp needs MPI_COMM_SELF as it starts out, with no handler set, so that file comes first.
chorus_mpi_program(errors handlers.cpp arguments.cpp)
chorus_mpi_test(errors RANKS 2)

add_executable(misuse misuse.c)
target_link_libraries(misuse PRIVATE mpi_abi)
set_target_properties(misuse PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
chorus_script_test(fatal_errors.py)
