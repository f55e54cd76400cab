chorus_script_test(layer_check.py)
chorus_script_test(package_setup.py)
chorus_script_test(statics_check.py)

# Sanitizers add statics of their own, and nm may not know another processor's files.
if(NOT CHORUS_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
    add_test(NAME no_statics COMMAND_EXPAND_LISTS COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tools/check_statics.py
        "$<FILTER:$<TARGET_OBJECTS:chorus_base>;$<TARGET_OBJECTS:chorus_core>;$<TARGET_OBJECTS:chorus_api_standard>,INCLUDE,\\.o$>")
    set_tests_properties(no_statics PROPERTIES LABELS script)
endif()
