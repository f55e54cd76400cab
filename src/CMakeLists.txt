find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PMIX REQUIRED pmix)  # Only its header: the library is loaded when a launcher asks for it.
pkg_check_modules(HWLOC REQUIRED hwloc>=2.1)  # Likewise: it is loaded when a node has several network cards.
find_package(nlohmann_json 3.9 REQUIRED)

# Generating at configure time gives editors and linters the headers before anything is built.
set(generated ${PROJECT_BINARY_DIR}/gen)
file(GLOB_RECURSE generator_inputs CONFIGURE_DEPENDS ../spec/*.txt ../tools/generat*.py ../tools/generator/*.py abi/*.in)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator_inputs})
execute_process(COMMAND ${Python3_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/tools/generate.py ${generated}
                COMMAND_ERROR_IS_FATAL ANY)

add_library(chorus_headers INTERFACE)
target_include_directories(chorus_headers INTERFACE . ${generated})
target_include_directories(chorus_headers SYSTEM INTERFACE $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(chorus_headers INTERFACE CHORUS_VERSION="${PROJECT_VERSION}")
target_compile_options(chorus_headers INTERFACE -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    # Processors that cannot prefetch for writing ignore the instruction.
    target_compile_options(chorus_headers INTERFACE -mprfchw)
    # By default GCC clears a small object with the string instruction, which is slow to start on every processor.
    target_compile_options(chorus_headers INTERFACE -mtune=skylake)
    # Intel's Skylake family does not cache a decoded branch that touches a 32-byte boundary.
    include(CheckCXXCompilerFlag)
    check_cxx_compiler_flag(-Wa,-mbranches-within-32B-boundaries CHORUS_CAN_ALIGN_BRANCHES)
    if(CHORUS_CAN_ALIGN_BRANCHES)
        target_compile_options(chorus_headers INTERFACE -Wa,-mbranches-within-32B-boundaries)
    endif()
endif()
# Merging neighbouring fields into one vector makes its load wait for the narrower stores. Loops are still vectorized.
target_compile_options(chorus_headers INTERFACE $<$<CXX_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)

# mpiexec has the reports of the tools, and shares a few files with the library.
set(not_in_rooms "tools/[a-z]+/report/|tools/deadlock/answer.cpp|platform/linux/wake.cpp")
string(APPEND not_in_rooms "|transport/address.cpp|transport/tcp/sockets.cpp")

# An object library of every source file in some rooms.
function(chorus_rooms target)
    add_library(${target} OBJECT)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    foreach(room IN LISTS ARGN)
        file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${room}/*.cpp)
        list(FILTER sources EXCLUDE REGEX "/src/(${not_in_rooms})")
        target_sources(${target} PRIVATE ${sources})
        set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${room})
    endforeach()
    target_link_libraries(${target} PUBLIC chorus_headers)
    target_precompile_headers(${target} PRIVATE <algorithm> <atomic> <coroutine> <functional> <memory> <optional> <span>
                              <string> <thread> <vector> <fmt/core.h>)
endfunction()

chorus_rooms(chorus_base base os process runtime)
target_sources(chorus_base PRIVATE platform/linux/wake.cpp tools/deadlock/answer.cpp transport/address.cpp
               transport/tcp/sockets.cpp)
target_include_directories(chorus_base SYSTEM PRIVATE ${PMIX_INCLUDE_DIRS})
set_source_files_properties(runtime/foreign/pmix.cpp PROPERTIES COMPILE_DEFINITIONS CHORUS_PMIX_FOLDER="${PMIX_LIBDIR}")
chorus_rooms(chorus_core object gpu datatype transport platform engine comm recovery coll construct dynamic rma io tools
             startup)
target_include_directories(chorus_core SYSTEM PRIVATE ${HWLOC_INCLUDE_DIRS})
target_link_libraries(chorus_core PRIVATE nlohmann_json::nlohmann_json)
# A fused multiply-add would make a reduction's bits depend on the instruction set.
# Vectorising is asked for by name, because GCC 12 crashes on this file at -O3 with sanitizers.
# After a precompiled header that was made without these options, the header of the vector instructions would undo them.
set_source_files_properties(datatype/kernels.cpp PROPERTIES COMPILE_OPTIONS "-ftree-vectorize;-ffp-contract=off"
                            SKIP_PRECOMPILE_HEADERS ON)

include(abi/Interfaces.cmake)

add_subdirectory(cli)
if(CHORUS_HAS_FORTRAN)
    add_subdirectory(fortran)
endif()
add_subdirectory(launcher)
add_subdirectory(wrappers)
