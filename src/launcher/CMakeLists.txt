# All but main is a library, for the tests to link. The tools' reports run in mpiexec, so they are part of it.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp ../tools/*/report/*.cpp)
add_library(chorus_launcher STATIC ${sources} debugger/mpir.c)
set_source_files_properties(debugger/mpir.c PROPERTIES COMPILE_OPTIONS -g SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(chorus_launcher PUBLIC chorus_headers)
target_precompile_headers(chorus_launcher REUSE_FROM chorus_base)

# The page of --profile is compiled in, so mpiexec needs no files beside it.
foreach(part html css js)
    set(source ${PROJECT_SOURCE_DIR}/src/tools/profile/report/page/profile.${part})
    file(READ ${source} ${part})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
endforeach()
set(data [[)page";
inline constexpr std::string_view page_after_data = R"page(]])
string(CONFIGURE "${html}" page @ONLY)
file(CONFIGURE OUTPUT profile_page.hpp @ONLY CONTENT [[#include <string_view>
inline constexpr std::string_view page_before_data = R"page(@page@)page";
]])
target_include_directories(chorus_launcher PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(chorus_launcher PRIVATE nlohmann_json::nlohmann_json)

add_executable(mpiexec main.cpp)
# Symbols are bound at the start, or the child for each rank would bind the same ones again.
target_link_options(mpiexec PRIVATE -Wl,--export-dynamic-symbol=MPIR_* -Wl,-z,now)
target_link_libraries(mpiexec PRIVATE chorus_launcher chorus_base)
add_dependencies(mpiexec chorus_redirect)
chorus_link_lean(mpiexec)
if(NOT CHORUS_SANITIZE)
    target_link_options(mpiexec PRIVATE -static-libgcc)
endif()
install(TARGETS mpiexec RUNTIME DESTINATION bin)
chorus_alias(bin mpirun mpiexec)
