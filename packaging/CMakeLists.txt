# What an installation has besides programs and libraries, and the packages that `cpack` makes of it.
include(CMakePackageConfigHelpers)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(lib ${PROJECT_BINARY_DIR}/lib)
set(share ${PROJECT_BINARY_DIR}/share)

configure_file(ChorusConfig.cmake.in ${lib}/cmake/Chorus/ChorusConfig.cmake @ONLY)
write_basic_package_version_file(${lib}/cmake/Chorus/ChorusConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

# Older releases of Meson ask pkg-config for Open MPI before they look at the PATH, so its names are answered too.
function(chorus_pkg_config name languages libraries flags)
    configure_file(chorus.pc.in ${lib}/pkgconfig/${name}.pc @ONLY)
    foreach(other IN LISTS ARGN)
        chorus_alias(lib/pkgconfig ${other}.pc ${name}.pc)
    endforeach()
endfunction()

chorus_pkg_config(chorus "C and C++" -lmpi_abi "" ompi-c ompi-cxx)
if(TARGET mpifort_abi)
    chorus_pkg_config(chorus-fort Fortran "-lmpifort_abi -lmpi_abi" "${CHORUS_MPIF_FLAGS}" ompi-fort)
endif()
install(DIRECTORY ${lib}/cmake ${lib}/pkgconfig DESTINATION lib)

install(FILES ../LICENSE ../README.md ../CHANGELOG.md DESTINATION share/doc/chorus)
install(DIRECTORY ../docs DESTINATION share/doc/chorus)

# The manual pages and completions are made from --help, so they need programs that can run here.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
    foreach(command mpiexec chorus)
        set(outputs ${share}/man/man1/${command}.1 ${share}/bash-completion/completions/${command})
        add_custom_command(OUTPUT ${outputs}
            COMMAND ${command} --help >${command}
            COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tools/manual.py ${command} ${PROJECT_VERSION} ${share}
            DEPENDS ${command} ${command}.1.in completion.bash.in ../tools/manual.py ../docs/parameters.md)
        add_custom_target(${command}_manual ALL DEPENDS ${outputs})
    endforeach()
    chorus_alias(share/man/man1 mpirun.1 mpiexec.1)
    chorus_alias(share/bash-completion/completions mpirun mpiexec)
    install(DIRECTORY ${share}/man ${share}/bash-completion DESTINATION share)
endif()

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
    list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_NAME chorus)
set(CPACK_PACKAGE_FILE_NAME chorus-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Chorus contributors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "MPI 5.0 library and launcher")
set(CPACK_PACKAGE_DESCRIPTION "Chorus lives in /opt/chorus, beside any other MPI. Its commands are also on the\n"
                              "path as chorus, mpiexec.chorus, mpicc.chorus and so on.")
string(JOIN "" CPACK_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libdw1)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "g++, gfortran, libfabric1, libhwloc15, libpmix2, openssh-client")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/choose_prefix.cmake)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
