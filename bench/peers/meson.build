# The programs that pinshard is raced against. ./dev builds go/ and tokio/ with their own tools.
peer_liburing_dep = declare_dependency(
  dependencies: liburing_dep,
  compile_args: '-DPEER_LIBURING_VERSION="@0@"'.format(liburing_dep.version()),
)

peers = {
  'bare-epoll-echo': [],
  'bare-uring-echo': [peer_liburing_dep],
  'bare-uring-http': [peer_liburing_dep],
  'cache-line': [],
  'thread-echo': [],
  'thread-pool-echo': [],
}

# Those that allocate for each connection get the allocator that our own programs have.
libuv_dep = dependency('libuv', include_type: 'system', required: false)
if libuv_dep.found()
  peers += {'libuv-echo': [libuv_dep, malloc_dep]}
endif

# Asio has no pkg-config file, and has_header would remember its absence after it is installed.
find_asio = [cpp.cmd_array(), '-E', '-xc++', '-include', 'asio/version.hpp', '/dev/null']
if run_command(find_asio, check: false).returncode() == 0
  # Asio 1.22 does not see for itself that clang has coroutines with libstdc++.
  asio_dep = declare_dependency(compile_args: ['-DASIO_HAS_CO_AWAIT', '-DASIO_HAS_STD_COROUTINE'])
  peers += {'asio-echo': [asio_dep, malloc_dep]}
endif

# h2o's headers include OpenSSL's, and assume libuv unless told otherwise.
h2o_dep = dependency('libh2o-evloop', include_type: 'system', required: false)
# Apart from the library's, which -Dopenssl=disabled leaves out.
bench_openssl_dep = dependency('openssl', include_type: 'system', required: false)
if h2o_dep.found() and bench_openssl_dep.found()
  own_loop_dep = declare_dependency(compile_args: '-DH2O_USE_LIBUV=0')
  peers += {'h2o-http': [h2o_dep, bench_openssl_dep, own_loop_dep, malloc_dep]}
endif

foreach name, needs : peers
  executable(
    name,
    name.underscorify() + '.cpp',
    dependencies: [needs, threads_dep],
    cpp_args: '-DNDEBUG',
    build_by_default: false,
  )
endforeach
