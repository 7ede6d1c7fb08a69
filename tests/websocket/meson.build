suites += {'websocket': [net_dep, files('client_test.cpp', 'server_test.cpp')]}
