# Run by cpack on the files of the .deb. Makes the installation visible from /usr, under names that no other MPI has.
set(prefix ${CPACK_PACKAGING_INSTALL_PREFIX})
set(staged ${CPACK_TEMPORARY_DIRECTORY}${prefix})
set(usr ${CPACK_TEMPORARY_DIRECTORY}/usr)

file(GLOB files RELATIVE ${staged} ${staged}/bin/* ${staged}/share/man/man1/* ${staged}/share/bash-completion/*/*)
foreach(file IN LISTS files ITEMS share/doc/chorus)
    string(REGEX REPLACE "/mpi[^/.]*" "\\0.chorus" link ${file})
    cmake_path(GET link PARENT_PATH folder)
    file(MAKE_DIRECTORY ${usr}/${folder})
    file(CREATE_LINK ${prefix}/${file} ${usr}/${link} SYMBOLIC)
endforeach()

# pkg-config would take the folder of a link for the installation's. CMake looks in /opt by itself.
file(GLOB files RELATIVE ${staged} ${staged}/lib/pkgconfig/chorus*)
foreach(file IN LISTS files)
    file(READ ${staged}/${file} content)
    string(REPLACE "\${pcfiledir}/../.." ${prefix} content "${content}")
    file(WRITE ${usr}/${file} "${content}")
endforeach()
