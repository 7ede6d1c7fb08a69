dpdk_dep = dependency(
  'libdpdk',
  version: '>=22.11',
  include_type: 'system',
  required: get_option('dpdk'),
)

dpdk_link_args = []
dpdk_flags_dep = []
dpdk_sources = files('absent.cpp')

if dpdk_dep.found()
  # DPDK loads its drivers, and the libraries that they need, as plugins.
  dpdk_libraries = ['-lrte_ethdev', '-lrte_mbuf', '-lrte_mempool', '-lrte_eal']
  # From 23.11 on, logging is a library of its own.
  if dpdk_dep.version().version_compare('>=23.11')
    dpdk_libraries += '-lrte_log'
  endif
  # By name and not by path, which is how pinshard.pc must give them.
  dpdk_link_args = ['-L' + dpdk_dep.get_variable('libdir')] + dpdk_libraries

  dpdk_flags_dep = declare_dependency(
    dependencies: dpdk_dep.partial_dependency(compile_args: true, includes: true),
    compile_args: get_option('b_sanitize') == 'thread' ? ['-DRTE_USE_C11_MEM_MODEL'] : [],
  )
  dpdk_sources = files(
    'arguments.cpp',
    'eal.cpp',
    'memif/control.cpp',
    'memif/relay.cpp',
    'memif/sockets.cpp',
    'messages.cpp',
    'open.cpp',
    'packet_pool.cpp',
    'port.cpp',
    'port_plan.cpp',
    'queue.cpp',
  )
endif

dpdk_link_dep = declare_dependency(link_args: dpdk_link_args)

dpdk_objects = static_library(
  'dpdk-objects',
  dpdk_sources,
  include_directories: net_include,
  dependencies: [sched_dep.partial_dependency(includes: true), fmt_dep, dpdk_flags_dep],
  build_by_default: false,
).extract_all_objects(recursive: false)

# Only the objects go on, or Meson would pass DPDK's -march and -include to users in pinshard.pc.
dpdk_device_lib = static_library('dpdk-device', objects: dpdk_objects)
