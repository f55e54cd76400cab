add_executable(mpiexec main.cpp)
target_link_libraries(mpiexec PRIVATE chorus_base)
chorus_link_lean(mpiexec)
install(TARGETS mpiexec RUNTIME DESTINATION bin)
