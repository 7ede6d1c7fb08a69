# The client that drives the servers in a race.
executable(
  'burst-client',
  files(
    'churn.cpp',
    'dial.cpp',
    'exchanges.cpp',
    'kept_connections.cpp',
    'main.cpp',
    'tls_link.cpp',
  ),
  dependencies: [liburing_dep, bench_openssl_dep],
  build_by_default: false,
)
