plan_sources = files(
  'command.cpp',
  'forecast.cpp',
  'live_server.cpp',
  'options.cpp',
  'report.cpp',
)
