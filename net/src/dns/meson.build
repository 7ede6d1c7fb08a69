net_sources += files('connect_by_name.cpp')
