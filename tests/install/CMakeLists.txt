chorus_script_test(installation.py)
chorus_script_test(wrappers.py)
chorus_script_test(binary_interface.py)
