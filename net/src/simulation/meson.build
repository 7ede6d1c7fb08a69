# A library of its own, so that no server links it.
simulation_lib = static_library(
  'pinshard-simulation',
  files(
    '../native/simulated_link.cpp',
    'context.cpp',
    'crash_note.cpp',
    'driver.cpp',
    'ethernet.cpp',
    'kernel.cpp',
    'process.cpp',
    'request.cpp',
    'simulation.cpp',
    'socket.cpp',
    'stage.cpp',
    'tcp_end.cpp',
    'timeline.cpp',
    'world.cpp',
  ),
  dependencies: net_dep,
  build_by_default: standalone,
  install: standalone,
)

simulation_dep = declare_dependency(link_with: simulation_lib, dependencies: net_dep)
