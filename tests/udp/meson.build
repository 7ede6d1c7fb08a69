suites += {'udp': [net_dep, files('udp_test.cpp')]}
