# The library of each binary interface: src/api/, compiled with that interface's traits and header, and the same core.

# The functions that common jobs run lie side by side, if the linker can add to its own script.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS abi/function_order.txt)
file(STRINGS abi/function_order.txt sections REGEX "^[^#]")
list(TRANSFORM sections REPLACE ".+" "*(.text.\\0 .text.\\0.*)")
list(JOIN sections "\n" sections)
file(CONFIGURE OUTPUT ${generated}/function_order.ld CONTENT "SECTIONS { .text.common : {\n${sections}\n} } INSERT BEFORE .text;\n")
include(CheckLinkerFlag)
check_linker_flag(CXX -Wl,-T,${generated}/function_order.ld CHORUS_CAN_ORDER_FUNCTIONS)

# See startup/driver_watch.hpp.
add_library(chorus_mark MODULE startup/mark.c)
set_target_properties(chorus_mark PROPERTIES PREFIX "" OUTPUT_NAME mark
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/chorus)
target_compile_options(chorus_mark PRIVATE -fno-sanitize=all)
target_link_options(chorus_mark PRIVATE -fno-sanitize=all)
install(TARGETS chorus_mark LIBRARY DESTINATION lib/chorus)

# chorus_interface(INTERFACE TARGET EXPORTS)
function(chorus_interface interface target exports)
    chorus_rooms(chorus_api_${interface} api)
    target_include_directories(chorus_api_${interface} PRIVATE abi/${interface} ${generated}/${interface})
    target_precompile_headers(chorus_api_${interface} PRIVATE api/entry.hpp)

    add_library(${target} SHARED)
    target_link_libraries(${target} PRIVATE chorus_api_${interface} chorus_core chorus_base)
    target_link_options(${target} PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${exports} -Wl,--no-undefined -Wl,-z,nodelete)
    chorus_link_lean(${target})
    add_dependencies(${target} chorus_mark)
    if(CHORUS_CAN_ORDER_FUNCTIONS)
        target_link_options(${target} PRIVATE -Wl,-T,${generated}/function_order.ld)
        set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${generated}/function_order.ld)
    endif()
endfunction()

function(chorus_headers_for interface folder)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    foreach(header ${generated}/${interface}/mpi.h ${CMAKE_CURRENT_SOURCE_DIR}/abi/mpi-ext.h)
        configure_file(${header} ${PROJECT_BINARY_DIR}/${folder}/ COPYONLY)
        install(FILES ${header} DESTINATION ${folder})
    endforeach()
endfunction()

# chorus_vendor_interface(INTERFACE SOVERSION OTHER_NAME...). Its folder is private, so it shadows no installed MPI.
function(chorus_vendor_interface interface soversion)
    if(NOT interface IN_LIST CHORUS_INTERFACES)
        return()
    endif()
    set(target mpi_${interface})
    set(folder lib/chorus/${interface})
    chorus_interface(${interface} ${target} abi/vendor/exports.map)
    # Linters and editors need each file of api/ only once.
    set_target_properties(chorus_api_${interface} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    file(GLOB sources CONFIGURE_DEPENDS abi/vendor/*.cpp abi/${interface}/*.cpp)
    target_sources(${target} PRIVATE ${sources})
    target_include_directories(${target} PRIVATE abi/${interface} PUBLIC ${generated}/${interface})
    target_compile_definitions(chorus_api_${interface} PUBLIC CHORUS_LIBRARY)
    target_link_options(${target} PRIVATE ${generated}/${interface}/aliases.ld)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME mpi SUFFIX .so.${soversion}
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder} LINK_DEPENDS ${generated}/${interface}/aliases.ld)
    install(TARGETS ${target} LIBRARY DESTINATION ${folder})
    foreach(name IN LISTS ARGN)
        chorus_alias(${folder} ${name}.so.${soversion} libmpi.so.${soversion})
    endforeach()
    # For mpicc --abi. It is not libmpi.so, which programs try to open in order to learn which MPI there is.
    chorus_alias(${folder} libchorus.so libmpi.so.${soversion})
    chorus_headers_for(${interface} include/chorus/${interface})
endfunction()

chorus_interface(standard mpi_abi abi/standard/exports.map)
target_include_directories(mpi_abi INTERFACE ${PROJECT_BINARY_DIR}/include)
set_target_properties(mpi_abi PROPERTIES SOVERSION 1)
install(TARGETS mpi_abi LIBRARY DESTINATION lib)
chorus_headers_for(standard include)
# Programs linked with early builds of MPICH 5.0 ask for this name.
chorus_alias(lib libmpi_abi.so.0 libmpi_abi.so.1)
# For redirection, which must not put all of lib/ on the search path.
chorus_alias(lib/chorus/standard libmpi_abi.so.0 ../../libmpi_abi.so.1)
chorus_alias(lib/chorus/standard libmpi_abi.so.1 ../../libmpi_abi.so.1)

# Cray names its libraries after the compiler, and for GNU's mostly after its version too.
set(cray_gnu_suffixes gnu gnu_91 gnu_103 gnu_112 gnu_123)
set(cray_libraries ${cray_gnu_suffixes} cray amd intel nvidia)
list(TRANSFORM cray_libraries PREPEND libmpi_)

# The libraries of the C++ bindings only have to exist: the vendors' wrappers link them into every C++ program.
chorus_vendor_interface(mpich 12 libmpich libmpicxx libmpichcxx ${cray_libraries})
chorus_vendor_interface(openmpi 40 libmpi_cxx)

# It is loaded into any program, and before a sanitizer's runtime could be.
add_library(chorus_redirect MODULE abi/audit/libraries.c abi/audit/static_tls.c abi/audit/symbols.c
    abi/audit/valgrind.c)
set_target_properties(chorus_redirect PROPERTIES PREFIX "" OUTPUT_NAME redirect
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/chorus)
target_compile_options(chorus_redirect PRIVATE -fno-sanitize=all)
target_link_options(chorus_redirect PRIVATE -fno-sanitize=all)
install(TARGETS chorus_redirect LIBRARY DESTINATION lib/chorus)
