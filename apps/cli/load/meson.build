# It has a unit test.
histogram_sources = files('histogram.cpp')

load_sources = histogram_sources + files(
  'command.cpp',
  'conversation.cpp',
  'dialer.cpp',
  'echo_protocol.cpp',
  'html_report.cpp',
  'http/flags.cpp',
  'http/protocol.cpp',
  'http/request.cpp',
  'http/request_file.cpp',
  'http/request_mix.cpp',
  'http/status_set.cpp',
  'messages.cpp',
  'native_sources.cpp',
  'outcome.cpp',
  'plan.cpp',
  'progress_line.cpp',
  'report.cpp',
  'run.cpp',
  'text.cpp',
  'timeline.cpp',
  'url.cpp',
  'verdict.cpp',
)
