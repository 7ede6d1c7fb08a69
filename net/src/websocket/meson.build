net_sources += files(
  'client.cpp',
  'connection.cpp',
  'decoder.cpp',
  'endpoint.cpp',
  'frame.cpp',
  'handshake.cpp',
  'keys.cpp',
  'server.cpp',
  'utf8.cpp',
)
