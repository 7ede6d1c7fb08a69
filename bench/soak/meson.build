executable(
  'soak-server',
  'soak_server.cpp',
  dependencies: [malloc_dep, pinshard_dep],
  build_by_default: false,
)
