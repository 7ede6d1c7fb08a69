executable(
  'example-chat',
  files('main.cpp', 'rooms.cpp'),
  dependencies: [malloc_dep, pinshard_dep],
  build_by_default: false,
)
