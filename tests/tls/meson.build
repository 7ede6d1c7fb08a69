suites += {'tls': [net_dep, files('context_test.cpp', 'tls_test.cpp')]}
