# The simulator is for one test, and the internals for the check that comes before a flag's lookup.
dns_test_dep = declare_dependency(dependencies: simulation_dep, include_directories: '../../net/src')

if cares_dep.found()
  suites += {'dns': [dns_test_dep, files('dns_test.cpp', 'servers.cpp')]}
endif
