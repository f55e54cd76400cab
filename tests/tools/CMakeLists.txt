chorus_script_test(layer_check.py)
chorus_script_test(package_setup.py)
