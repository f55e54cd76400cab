chorus_mpi_program(leaving early.cpp forked.cpp)
chorus_mpi_test(leaving RANKS 1 2)

chorus_mpi_program(unreadable unreadable.cpp)
chorus_mpi_test(unreadable RANKS 2 ENV CHORUS_TRANSPORT=tcp LABELS network)

chorus_mpi_program(away away.cpp)
chorus_mpi_test(away RANKS 3)
chorus_mpi_test(away RANKS 3 AS tcp ENV CHORUS_TRANSPORT=tcp LABELS network threads)
chorus_mpi_test(away RANKS 3 AS udp ENV CHORUS_TRANSPORT=ofi FI_PROVIDER=udp CHORUS_INTERFACES=127.0.0.1 LABELS network)

chorus_mpi_program(astray astray.cpp)
chorus_script_test(going_astray.py)

# Of five ranks, some share a CPU on a small machine.
chorus_mpi_program(sender_leaves sender_leaves.cpp)
chorus_mpi_test(sender_leaves RANKS 2 5 ENV CHORUS_EAGER_LIMIT=16KiB LABELS shm)
