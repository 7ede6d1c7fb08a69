executable(
  'example-kv',
  files('commands.cpp', 'main.cpp', 'protocol.cpp', 'store.cpp'),
  dependencies: [malloc_dep, pinshard_dep],
)
