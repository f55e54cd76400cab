# The library is linked in, because the command looks at its tables, which the shared library does not export.
add_executable(chorus main.cpp checkpoint.cpp env.cpp info.cpp jobs.cpp measure.cpp results.cpp status.cpp tune.cpp
    tune_options.cpp workloads.cpp)
target_link_libraries(chorus PRIVATE chorus_launcher chorus_api_standard chorus_core chorus_base)
target_include_directories(chorus PRIVATE ${PROJECT_BINARY_DIR}/include)
set(build "$<CONFIG>, ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}, ${CMAKE_SYSTEM_PROCESSOR}")
if(CHORUS_SANITIZE)
    string(APPEND build ", sanitizers: ${CHORUS_SANITIZE}")
endif()
set_source_files_properties(info.cpp PROPERTIES COMPILE_DEFINITIONS "CHORUS_BUILD=\"${build}\"")
chorus_link_lean(chorus)
install(TARGETS chorus RUNTIME DESTINATION bin)
