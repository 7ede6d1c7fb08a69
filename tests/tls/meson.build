if openssl_dep.found()
  suites += {'tls': [net_dep, files('context_test.cpp', 'tls_test.cpp')]}
else
  suites += {'tls': [net_dep, files('absent_test.cpp')]}
endif
