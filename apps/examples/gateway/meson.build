libpq_dep = dependency('libpq', include_type: 'system', required: false)

if libpq_dep.found()
  executable(
    'example-gateway',
    files('main.cpp', 'postgres.cpp'),
    dependencies: [malloc_dep, pinshard_dep, libpq_dep],
    build_by_default: false,
  )
endif
