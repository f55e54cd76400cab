# Each example checks its own answer.
foreach(example heat sample_sort sparse_product)
    chorus_mpi_test(${example} RANKS 1 4 7)
endforeach()
