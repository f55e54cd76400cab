chorus_mpi_program(datatypes type_map.cpp random_type.cpp random.cpp constructors.cpp external32.cpp markers.cpp
                   reductions.cpp ../io/scratch.cpp)
chorus_mpi_test(datatypes RANKS 1)
# Messages in chunks are packed and unpacked in pieces, which start and end at any byte of a datatype.
chorus_mpi_test(datatypes RANKS 2 AS chunks ARGS random_types_travel ENV CHORUS_EAGER_LIMIT=0)

chorus_mpi_program(short_floats short_floats.cpp)
chorus_mpi_test(short_floats RANKS 1 LABELS unit)
chorus_mpi_test(short_floats RANKS 3 ARGS short_floats_are_accumulated)

chorus_mpi_program(deep_datatypes deep.cpp ../io/scratch.cpp)
chorus_mpi_test(deep_datatypes RANKS 2)
