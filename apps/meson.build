json_dep = dependency('nlohmann_json', include_type: 'system')

executable(
  'pinshard-echo',
  files('echo/main.cpp', 'echo/over_http.cpp', 'echo/over_websocket.cpp', 'echo/workload.cpp'),
  dependencies: [malloc_dep, pinshard_dep],
  install: true,
)

# What the commands share. No command includes another's files.
subdir('cli/admin_client')
subdir('cli/common')
subdir('cli/html')

subdir('cli/doctor')
subdir('cli/load')
subdir('cli/plan')
subdir('cli/top')
subdir('cli/tune')

executable(
  'pinshard',
  files('cli/main.cpp'),
  admin_client_sources,
  common_sources,
  html_sources,
  load_sources,
  plan_sources,
  top_sources,
  tune_sources,
  dependencies: [malloc_dep, pinshard_dep, json_dep, doctor_dep],
  install: true,
)

subdir('lab')

subdir('examples/chat')
subdir('examples/gateway')
subdir('examples/kv')
subdir('examples/proxy')
