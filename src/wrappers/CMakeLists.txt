# A sanitized library loads only into a sanitized program.
if(CHORUS_SANITIZE)
    set(flags -fsanitize=${CHORUS_SANITIZE})
endif()

# The libraries are those to link to for the standard interface, and for a vendor's.
function(chorus_wrapper name language compiler option libraries vendor_libraries)
    configure_file(wrapper.sh.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} @ONLY)
    install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} DESTINATION bin)
endfunction()

chorus_wrapper(mpicc CC cc -cc mpi_abi chorus)
chorus_wrapper(mpicxx CXX c++ -cxx mpi_abi chorus)
chorus_alias(bin mpic++ mpicxx)
# Meson asks every name that it knows, and would find Open MPI's further along the PATH.
chorus_alias(bin mpiCC mpicxx)

if(CHORUS_HAS_FORTRAN)
    # Only the compiler that wrote the modules can read them. CMake finds gfortran as f95, which may later be another.
    set(fortran ${CMAKE_Fortran_COMPILER})
    if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
        string(REGEX REPLACE "/f95$" /gfortran fortran ${fortran})
    endif()
    string(JOIN " " flags ${flags} ${CHORUS_MPIF_FLAGS})
    chorus_wrapper(mpifort FC ${fortran} -fc "mpifort_abi mpi_abi" "chorusfort chorus")
    chorus_alias(bin mpif90 mpifort)
    chorus_alias(bin mpif77 mpifort)
endif()
