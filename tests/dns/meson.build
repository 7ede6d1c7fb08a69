# The simulator gives a clock that cannot be late, and the internals what no real server can.
dns_test_dep = declare_dependency(dependencies: simulation_dep, include_directories: '../../net/src')

if cares_dep.found()
  suites += {'dns': [dns_test_dep, files('dns_test.cpp', 'servers.cpp')]}
else
  suites += {'dns': [net_dep, files('absent_test.cpp')]}
endif
