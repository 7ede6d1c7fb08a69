file_sources = files('blocking_calls.cpp', 'calls.cpp', 'file.cpp', 'read_file.cpp')
