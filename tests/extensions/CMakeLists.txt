chorus_mpi_program(extensions continuations.cpp timed_waits.cpp event_descriptor.cpp contexts.cpp long_arrays.cpp
    sparse.cpp)
chorus_mpi_test(extensions RANKS 1 3)
chorus_mpi_test(extensions RANKS 2 AS progress_thread ENV CHORUS_PROGRESS_THREAD=1 LABELS mpi threads)

chorus_mpi_program(extensions_in_threads threads.cpp)
chorus_mpi_test(extensions_in_threads RANKS 1 2 LABELS mpi threads)

foreach(program IN ITEMS whole_jobs sparse_job gpu_queries)
    add_executable(${program} ${program}.c)
    target_link_libraries(${program} PRIVATE mpi_abi)
    set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
chorus_script_test(extension_jobs.py)
chorus_script_test(gpu_queries.py)
chorus_script_test(sparse_jobs.py)
