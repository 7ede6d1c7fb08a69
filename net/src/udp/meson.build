net_sources += files('batch.cpp', 'endpoint.cpp', 'opening.cpp', 'server.cpp', 'socket.cpp')
