native_internals_dep = declare_dependency(
  dependencies: simulation_dep,  # for the simulated link
  include_directories: '../../net/src',
)

suites += {
  'native': [
    native_internals_dep,
    files(
      'closing_test.cpp',
      'congestion_test.cpp',
      'host_test.cpp',
      'network.cpp',
      'opening_test.cpp',
      'receiving_test.cpp',
      'script.cpp',
      'sending_test.cpp',
      'transfer_test.cpp',
      'wire_test.cpp',
    ),
  ],
}
