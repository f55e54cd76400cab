# All but main is a library, for the tests to link.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /main.cpp$)
add_library(chorus_launcher STATIC ${sources})
target_link_libraries(chorus_launcher PUBLIC chorus_headers)
target_precompile_headers(chorus_launcher REUSE_FROM chorus_base)

add_executable(mpiexec main.cpp)
target_link_libraries(mpiexec PRIVATE chorus_launcher chorus_base)
chorus_link_lean(mpiexec)
install(TARGETS mpiexec RUNTIME DESTINATION bin)
chorus_alias(bin mpirun mpiexec)
