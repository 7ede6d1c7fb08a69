json_dep = dependency('nlohmann_json', include_type: 'system')

executable(
  'pinshard-echo',
  files('echo/main.cpp', 'echo/over_http.cpp', 'echo/over_websocket.cpp', 'echo/workload.cpp'),
  dependencies: [malloc_dep, pinshard_dep],
  install: true,
)

histogram_sources = files('cli/load/histogram.cpp')
subdir('cli/tune')

subdir('cli/admin_client')
subdir('cli/doctor')
subdir('cli/plan')
subdir('cli/top')

executable(
  'pinshard',
  admin_client_sources,
  histogram_sources,
  plan_sources,
  top_sources,
  tune_sources,
  files(
    'cli/html/page.cpp',
    'cli/html/plot.cpp',
    'cli/load/command.cpp',
    'cli/load/conversation.cpp',
    'cli/load/dialer.cpp',
    'cli/load/echo_protocol.cpp',
    'cli/load/html_report.cpp',
    'cli/load/http/flags.cpp',
    'cli/load/http/protocol.cpp',
    'cli/load/http/request.cpp',
    'cli/load/http/request_file.cpp',
    'cli/load/http/request_mix.cpp',
    'cli/load/http/status_set.cpp',
    'cli/load/messages.cpp',
    'cli/load/native_sources.cpp',
    'cli/load/outcome.cpp',
    'cli/load/plan.cpp',
    'cli/load/progress_line.cpp',
    'cli/load/report.cpp',
    'cli/load/run.cpp',
    'cli/load/text.cpp',
    'cli/load/timeline.cpp',
    'cli/load/url.cpp',
    'cli/load/verdict.cpp',
    'cli/main.cpp',
  ),
  dependencies: [malloc_dep, pinshard_dep, json_dep, doctor_dep],
  install: true,
)

subdir('lab')

subdir('examples/chat')
subdir('examples/gateway')
subdir('examples/kv')
subdir('examples/proxy')
