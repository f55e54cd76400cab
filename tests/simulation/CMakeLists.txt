# The simulator (docs/simulator.md), its command, and the tests that run on it.
if(CHORUS_SANITIZE MATCHES thread)
    return()  # It has only one real thread, and ThreadSanitizer cannot follow its fibres.
endif()

file(GLOB machine_sources CONFIGURE_DEPENDS machine/*.cpp)
add_library(simulator OBJECT ${machine_sources})
target_include_directories(simulator PUBLIC .)
target_link_libraries(simulator PUBLIC chorus_headers)
# The fortified longjmp refuses to jump to another stack.
target_compile_options(simulator PRIVATE -O2 -U_FORTIFY_SOURCE)

add_executable(simulate simulate.cpp)
add_executable(simulation main.cpp aborts.cpp collectives.cpp constructors.cpp locality.cpp protocols.cpp
               recovery.cpp reordering.cpp scale.cpp simulator.cpp sparse.cpp windows.cpp)
foreach(program IN ITEMS simulate simulation)
    target_link_libraries(${program} PRIVATE simulator chorus_core chorus_base)
    set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
target_link_libraries(simulation PRIVATE GTest::gtest)

foreach(suite IN ITEMS Aborts Collectives Constructors Locality Neighbours Protocols Recovery Reordering Scale Simulator
                       Sparse Windows)
    string(TOLOWER ${suite} name)
    add_test(NAME simulation.${name} COMMAND simulation --gtest_filter=*${suite}.*)
    set_tests_properties(simulation.${name} PROPERTIES TIMEOUT 600 LABELS unit)
endforeach()
if(CHORUS_SANITIZE MATCHES address)  # scale.cpp has no tests for it.
    set_tests_properties(simulation.scale PROPERTIES DISABLED TRUE)
endif()
# A rank that dies frees nothing.
set_tests_properties(simulation.recovery PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
chorus_script_test(simulate_command.py)
