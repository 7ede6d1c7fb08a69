suites += {'files': [net_dep, files('file_test.cpp', 'static_files_test.cpp')]}
