suites += {
  'http-client': [
    declare_dependency(dependencies: net_dep, include_directories: '../../net/src'),
    files('exchange_test.cpp', 'parsing_test.cpp', 'pool_test.cpp'),
  ],
}
