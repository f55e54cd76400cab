chorus_script_test(layer_check.py)
chorus_script_test(package_setup.py)
chorus_script_test(statics_check.py)

# Sanitizers add statics of their own, and nm may not know another processor's files.
if(NOT CHORUS_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
    add_test(NAME no_statics COMMAND_EXPAND_LISTS COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tools/check_statics.py
        "$<FILTER:$<TARGET_OBJECTS:chorus_base>;$<TARGET_OBJECTS:chorus_core>;$<TARGET_OBJECTS:chorus_api_standard>,INCLUDE,\\.o$>")
    set_tests_properties(no_statics PROPERTIES LABELS script)
endif()

# Nothing else fails if the compiler stops vectorising the reductions, which makes them four times slower.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND CMAKE_BUILD_TYPE STREQUAL Release AND NOT CHORUS_SANITIZE)
    add_test(NAME vector_kernels COMMAND ${CMAKE_OBJDUMP} -d $<FILTER:$<TARGET_OBJECTS:chorus_core>,INCLUDE,/kernels>)
    set_tests_properties(vector_kernels PROPERTIES LABELS script PASS_REGULAR_EXPRESSION "vaddpd[^\n]*ymm")
endif()
