net_sources += files(
  'client.cpp',
  'connection_pool.cpp',
  'outgoing_request.cpp',
  'response_head.cpp',
  'round_trip.cpp',
  'url.cpp',
)
