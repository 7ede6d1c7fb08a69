# Boost has this since 1.81.
if cpp.has_header('boost/unordered/unordered_flat_set.hpp')
  executable(
    'example-kv',
    files('commands.cpp', 'main.cpp', 'protocol.cpp', 'store.cpp'),
    dependencies: [malloc_dep, pinshard_dep],
    build_by_default: false,
  )
endif
