chorus_mpi_program(topologies shapes.cpp neighbors.cpp)
target_link_libraries(topologies PRIVATE collective_trials)
chorus_mpi_test(topologies RANKS 1 2 6)
chorus_mpi_test(topologies RANKS 4 AS unbuffered ENV CHORUS_EAGER_LIMIT=0)

chorus_mpi_program(reorder reorder.cpp)
target_link_libraries(reorder PRIVATE collective_trials)
foreach(setting IN ITEMS auto always never)
    add_test(NAME reorder.${setting} COMMAND mpiexec --launcher fork --host a:8,b:8,c:8 --set interfaces=lo
        --set reorder=${setting} -n 24 ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:reorder>)
    set_tests_properties(reorder.${setting} PROPERTIES TIMEOUT 120 LABELS network)
endforeach()
