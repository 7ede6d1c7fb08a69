reactor_include = include_directories('include')

reactor_lib = static_library(
  'pinshard-reactor',
  files(
    'src/buffer.cpp',
    'src/buffer_queue.cpp',
    'src/counters.cpp',
    'src/descriptor.cpp',
    'src/epoll/driver.cpp',
    'src/epoll/instance.cpp',
    'src/epoll/performer.cpp',
    'src/epoll/waiting_room.cpp',
    'src/error.cpp',
    'src/operating_system.cpp',
    'src/pool.cpp',
    'src/require.cpp',
    'src/timer_wheel.cpp',
    'src/uring/driver.cpp',
    'src/uring/receive_buffers.cpp',
    'src/uring/ring.cpp',
  ),
  include_directories: reactor_include,
  dependencies: [liburing_dep],
  install: standalone,
)

reactor_dep = declare_dependency(
  include_directories: reactor_include,
  link_with: reactor_lib,
)
