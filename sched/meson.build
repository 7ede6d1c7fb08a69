sched_include = include_directories('include')

subdir('src/files')

sched_lib = library(
  'pinshard-sched',
  files(
    'src/blocking_pool.cpp',
    'src/cache/cache_core.cpp',
    'src/cache/cache_shard.cpp',
    'src/cache/calls.cpp',
    'src/cache/change_queue.cpp',
    'src/cache/entry_table.cpp',
    'src/cache/flight.cpp',
    'src/cache/load.cpp',
    'src/cache/store_guard.cpp',
    'src/cache/store_health.cpp',
    'src/continuation.cpp',
    'src/descriptor_wait.cpp',
    'src/event.cpp',
    'src/group.cpp',
    'src/home_shard.cpp',
    'src/inspection/census.cpp',
    'src/inspection/metric_registry.cpp',
    'src/inspection/metrics.cpp',
    'src/inspection/trace_log.cpp',
    'src/inspection/vitals.cpp',
    'src/mailbox.cpp',
    'src/plain_call.cpp',
    'src/remote_work.cpp',
    'src/resource_pool.cpp',
    'src/runtime.cpp',
    'src/runtime_gate.cpp',
    'src/scope.cpp',
    'src/semaphore.cpp',
    'src/shard.cpp',
    'src/shard_life.cpp',
    'src/shard_options.cpp',
    'src/shard_threads.cpp',
    'src/shards.cpp',
    'src/shared_access.cpp',
    'src/signal_mask.cpp',
    'src/stealing/job_scheduler.cpp',
    'src/stealing/job_strand.cpp',
    'src/threadless_runtime.cpp',
    'src/time.cpp',
    'src/topology/cpu_quota.cpp',
    'src/topology/topology.cpp',
  ),
  file_sources,
  include_directories: sched_include,
  dependencies: [reactor_dep, threads_dep, hwloc_dep, fmt_dep],
  install: true,
)

sched_dep = declare_dependency(
  include_directories: sched_include,
  link_with: sched_lib,
  dependencies: [reactor_dep, threads_dep],
)

install_subdir('include/pinshard', install_dir: get_option('includedir'))
