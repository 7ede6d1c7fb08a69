net_sources += files(
  'conditions.cpp',
  'content_types.cpp',
  'dates.cpp',
  'handler.cpp',
  'paths.cpp',
  'ranges.cpp',
)
