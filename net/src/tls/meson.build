net_sources += files('context.cpp', 'credentials.cpp', 'tls.cpp')

if openssl_dep.found()
  net_sources += files(
    'openssl/client_setup.cpp',
    'openssl/failures.cpp',
    'openssl/pem.cpp',
    'openssl/server_setup.cpp',
    'openssl/session.cpp',
    'openssl/setup.cpp',
    'openssl/tls_stream.cpp',
  )
else
  net_sources += files('absent.cpp')
endif
