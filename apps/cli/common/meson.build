common_sources = files('machine.cpp', 'report.cpp')
