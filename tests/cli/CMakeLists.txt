chorus_script_test(chorus_info.py)
chorus_script_test(settings_files.py)
chorus_script_test(chorus_tune.py)
