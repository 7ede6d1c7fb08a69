executable(
  'example-proxy',
  'main.cpp',
  dependencies: [malloc_dep, pinshard_dep],
  build_by_default: false,
)
