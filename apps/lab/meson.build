dashboard_source = custom_target(
  'dashboard',
  input: files(
    'dashboard/page.html',
    'dashboard/style.css',
    'dashboard/common.js',
    'dashboard/timeline.js',
    'dashboard/burst.js',
    'dashboard/entries.js',
    'dashboard/main.js',
  ),
  output: 'dashboard.cpp',
  command: [find_program('python3'), files('dashboard/bundle.py'), '@OUTPUT@', '@INPUT@'],
)

executable(
  'pinshard-lab',
  dashboard_source,
  files(
    'burst.cpp',
    'ledger.cpp',
    'main.cpp',
    'order.cpp',
    'origin.cpp',
    'peers.cpp',
    'reports.cpp',
    'routes.cpp',
    'settings.cpp',
  ),
  dependencies: [malloc_dep, pinshard_dep, json_dep],
  install: true,
)
