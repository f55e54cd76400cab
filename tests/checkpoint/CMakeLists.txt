chorus_mpi_program(checkpoint_subject subject.cpp)
chorus_script_test(checkpoint_without_images.py)

# Only its name matters.
add_library(checkpoint_pretend_driver MODULE pretend_driver.c)
set_target_properties(checkpoint_pretend_driver PROPERTIES PREFIX "" OUTPUT_NAME libcuda SUFFIX .so.1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/pretend)
