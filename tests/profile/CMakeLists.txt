add_executable(profiled profiled.c)
target_compile_options(profiled PRIVATE -g)
target_link_libraries(profiled PRIVATE mpi_abi)
set_target_properties(profiled PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(made_up_profile made_up_profile.cpp)
target_link_libraries(made_up_profile PRIVATE chorus_launcher chorus_base)
set_target_properties(made_up_profile PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

chorus_script_test(profile_files.py)
chorus_script_test(profile_page.py)
set_tests_properties(profile_page PROPERTIES LABELS browser)
