sanitized = get_option('b_sanitize') == 'none' ? [] : ['-DPINSHARD_SANITIZED']

scenarios_dep = declare_dependency(
  # Whole, since nothing refers to operator new's replacement by name.
  link_whole: static_library(
    'scenarios',
    files(
      'scenarios/accepting.cpp',
      'scenarios/allocations.cpp',
      'scenarios/caching.cpp',
      'scenarios/choices.cpp',
      'scenarios/http.cpp',
      'scenarios/jobs.cpp',
      'scenarios/messages.cpp',
      'scenarios/rudeness.cpp',
      'scenarios/scale.cpp',
      'scenarios/scenarios.cpp',
      'scenarios/streams.cpp',
    ),
    cpp_args: sanitized,
    dependencies: simulation_dep,
  ),
  compile_args: sanitized,
  dependencies: simulation_dep,
)

executable('simulate', 'simulate.cpp', dependencies: scenarios_dep)

suites += {
  'simulation': [
    scenarios_dep,
    files(
      '../reactor/driver_test.cpp',
      'hosts_test.cpp',
      'native_start_test.cpp',
      'scenarios_test.cpp',
      'simulated_driver_test.cpp',
      'verdict_test.cpp',
    ),
  ],
}
