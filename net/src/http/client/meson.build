net_sources += files('response_head.cpp', 'url.cpp')
