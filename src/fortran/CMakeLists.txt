# The Fortran libraries sit on the C ones: the same source is compiled against each binary interface.
file(GLOB_RECURSE templates CONFIGURE_DEPENDS *.in)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${templates})
file(GLOB sources CONFIGURE_DEPENDS *.cpp modules/*.f90 sections/*.cpp sections/*.f90)
set(modules mpi mpi_ext mpi_f08 mpi_f08_ext mpi_f08_link_constants mpi_f08_types)

# The header's own folder holds the compiler's other headers too, which would clash with those of a second compiler.
configure_file(${CHORUS_FORTRAN_DESCRIPTORS} descriptors/ISO_Fortran_binding.h COPYONLY)

if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
    set_source_files_properties(sections/section_shape.cpp PROPERTIES COMPILE_DEFINITIONS CHORUS_GFORTRAN)
endif()

# Its modules and mpif.h go into the folder `include`, in both trees.
function(chorus_fortran_library target interface c_library include)
    set(written ${generated}/${interface}/fortran)
    add_library(${target} SHARED ${sources})
    target_include_directories(${target} PRIVATE ${interface} ${generated}/${interface} .. ${generated})
    target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/descriptors)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fvisibility=hidden;-fno-exceptions>")
    target_link_libraries(${target} PUBLIC ${c_library})
    target_link_options(${target} PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map -Wl,-z,nodelete
                        -Wl,--no-undefined)
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX INSTALL_RPATH $ORIGIN
                          Fortran_MODULE_DIRECTORY ${PROJECT_BINARY_DIR}/${include})
    chorus_link_lean(${target})

    file(GLOB included ${written}/*.h)  # Ninja does not compile a module again when only these have changed.
    foreach(module IN LISTS modules)
        target_sources(${target} PRIVATE ${written}/${module}.f90)
        set_source_files_properties(${written}/${module}.f90 PROPERTIES OBJECT_DEPENDS "${included}")
        install(FILES ${PROJECT_BINARY_DIR}/${include}/${module}.mod DESTINATION ${include})
    endforeach()
    foreach(header mpif.h mpif-constants.h mpif-ext.h mpif-handles.h mpif-sentinels.h)
        configure_file(${written}/${header} ${PROJECT_BINARY_DIR}/${include}/${header} COPYONLY)
        install(FILES ${written}/${header} DESTINATION ${include})
    endforeach()
endfunction()

chorus_fortran_library(mpifort_abi standard mpi_abi include)
target_sources(mpifort_abi PRIVATE standard/foreign_library.cpp)
set_target_properties(mpifort_abi PROPERTIES SOVERSION 1)
install(TARGETS mpifort_abi LIBRARY DESTINATION lib)
chorus_alias(lib/chorus/standard libmpifort_abi.so.1 ../../libmpifort_abi.so.1)

# chorus_vendor_fortran(INTERFACE NAME VERSION OTHER_NAME...)
function(chorus_vendor_fortran interface name version)
    if(NOT TARGET mpi_${interface})
        return()
    endif()
    set(folder lib/chorus/${interface})
    chorus_fortran_library(mpifort_${interface} ${interface} mpi_${interface} include/chorus/${interface})
    target_sources(mpifort_${interface} PRIVATE ${generated}/${interface}/fortran/vendor_types.f90)
    target_compile_definitions(mpifort_${interface} PRIVATE CHORUS_LIBRARY)
    set_target_properties(mpifort_${interface} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version} EXPORT_COMPILE_COMMANDS OFF
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    install(TARGETS mpifort_${interface} LIBRARY DESTINATION ${folder})
    chorus_alias(${folder} libchorusfort.so lib${name}.so.${version})
    foreach(other IN LISTS ARGN)
        chorus_alias(${folder} lib${other}.so.${version} lib${name}.so.${version})
    endforeach()
endfunction()

list(TRANSFORM cray_gnu_suffixes PREPEND mpifort_ OUTPUT_VARIABLE cray_fortran_libraries)
chorus_vendor_fortran(mpich mpifort 12 mpichfort ${cray_fortran_libraries})
chorus_vendor_fortran(openmpi mpi_mpifh 40 mpi_usempi_ignore_tkr mpi_usempif08)
