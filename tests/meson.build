gtest_dep = dependency('gmock', include_type: 'system')

# Tells the tests, in C++ and in Python, which of the optional features this build has.
configure_file(
  output: 'built_with.hpp',
  configuration: {
    'PINSHARD_BUILT_WITH_CARES': cares_dep.found().to_int(),
    'PINSHARD_BUILT_WITH_DPDK': dpdk_dep.found().to_int(),
    'PINSHARD_BUILT_WITH_OPENSSL': openssl_dep.found().to_int(),
  },
)

test_main = static_library('test-main', 'support/main.cpp', dependencies: gtest_dep)

# A layer's tests get that layer and those below it.
suites = {
  'reactor': [
    reactor_dep,
    files(
      'reactor/buffer_test.cpp',
      'reactor/driver_test.cpp',
      'reactor/epoll_driver_test.cpp',
      'reactor/error_test.cpp',
      'reactor/timer_wheel_test.cpp',
      'reactor/uring_driver_test.cpp',
    ),
  ],
  'sched': [
    sched_dep,
    files(
      'sched/blocking_test.cpp',
      'sched/bridges_test.cpp',
      'sched/cache_flight_test.cpp',
      'sched/cache_keeping_test.cpp',
      'sched/census_test.cpp',
      'sched/channel_test.cpp',
      'sched/descriptor_wait_test.cpp',
      'sched/fairness_test.cpp',
      'sched/group_test.cpp',
      'sched/job_test.cpp',
      'sched/metrics_test.cpp',
      'sched/placement_test.cpp',
      'sched/race_test.cpp',
      'sched/resource_pool_test.cpp',
      'sched/runtime_test.cpp',
      'sched/scope_test.cpp',
      'sched/semaphore_test.cpp',
      'sched/sharded_test.cpp',
      'sched/shards_test.cpp',
      'sched/shared_channel_test.cpp',
      'sched/stealing_test.cpp',
      'sched/task_test.cpp',
    ),
  ],
  'net': [
    simulation_dep,  # for the simulated link
    files(
      'net/closing_test.cpp',
      'net/connection_test.cpp',
      'net/listener_test.cpp',
      'net/moving_test.cpp',
      'net/native_stack_test.cpp',
      'net/overload_test.cpp',
      'net/parsing_test.cpp',
      'net/reader_test.cpp',
      'net/server_test.cpp',
      'net/short_name_test.cpp',
      'net/simulated_stack.cpp',
      'net/unix_socket_test.cpp',
    ),
  ],
  'http': [
    net_dep,
    files(
      'http/beast_oracle.cpp',
      'http/connection_test.cpp',
      'http/helpers_test.cpp',
      'http/parser_test.cpp',
      'http/refusal_test.cpp',
      'http/request_test.cpp',
      'http/response_test.cpp',
      'http/router_test.cpp',
    ),
  ],
  'stores': [
    net_dep,
    files(
      'stores/backends.cpp',
      'stores/changing_test.cpp',
      'stores/conformance_test.cpp',
      'stores/particulars_test.cpp',
      'stores/sharing_test.cpp',
      'stores/strain_test.cpp',
    ),
  ],
  'load': [reactor_dep, files('load/histogram_test.cpp') + histogram_sources],
  'tune': [
    [reactor_dep, fmt_dep],
    files('tune/confirmation_test.cpp', 'tune/planning_test.cpp', 'tune/search_test.cpp')
    + tune_logic_sources,
  ],
}

subdir('dns')
subdir('dpdk')
subdir('files')
subdir('fuzz')
subdir('http_client')
subdir('native')
subdir('simulation')
subdir('tls')
subdir('udp')
subdir('websocket')

# These replace the allocator, which a sanitizer does too.
if get_option('b_sanitize') == 'none'
  sched_internals_dep = declare_dependency(
    dependencies: sched_dep,
    include_directories: '../sched/src',
  )
  suites += {
    'allocation': [net_dep, files('allocation/allocation_test.cpp')],
    'model': [
      sched_internals_dep,
      files(
        'model/explorer.cpp',
        'model/explorer_test.cpp',
        'model/machine.cpp',
        'model/protocol_cases.cpp',
        'model/queue_cases.cpp',
        'model/stealing_test.cpp',
      ),
    ],
  }
endif

# Linked whole, since nothing refers to a test by name.
unoptimised_tests = static_library(
  'unoptimised-tests',
  'sched/stack_depth_test.cpp',
  dependencies: [sched_dep, gtest_dep],
  override_options: ['optimization=0'],
)

# GCC takes far longer than clang to optimise the tests in full.
lightly = cpp.get_id() == 'gcc' and get_option('optimization') == '3' ? ['optimization=1'] : []

foreach name, suite : suites
  program = executable(
    name + '-tests',
    suite[1],
    dependencies: [suite[0], gtest_dep],
    link_with: test_main,
    link_whole: name == 'sched' ? unoptimised_tests : [],
    override_options: lightly,
  )
  test(name, program, protocol: 'gtest', timeout: 1200)
endforeach

subdir('compatibility')
subdir('end_to_end')
