chorus_mpi_program(datatypes type_map.cpp random_type.cpp random.cpp constructors.cpp external32.cpp markers.cpp
                   reductions.cpp ../io/scratch.cpp)
chorus_mpi_test(datatypes RANKS 1)
# Messages in chunks are packed and unpacked in pieces, which start and end at any byte of a datatype.
chorus_mpi_test(datatypes RANKS 2 AS chunks ARGS random_types_travel ENV CHORUS_EAGER_LIMIT=0)

chorus_mpi_program(deep_datatypes deep.cpp ../io/scratch.cpp)
chorus_mpi_test(deep_datatypes RANKS 2)
