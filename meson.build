project(
  'pinshard',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: ['buildtype=release', 'warning_level=2', 'default_library=static'],
)

cpp = meson.get_compiler('cpp')

# Meson 1.0 does not know cpp_std=c++23.
add_project_arguments('-std=c++23', language: 'cpp')

# The header holds the rule, so that programs built on an installed copy meet the same one.
if not cpp.compiles(
  files('reactor/include/pinshard/reactor/detail/toolchain.hpp'),
  args: ['-std=c++23'],
  name: 'a compiler that is safe for coroutines',
)
  error(
    '@0@ @1@ miscompiles coroutines: '.format(cpp.get_id(), cpp.version())
    + 'apt install clang-19, then run CXX=clang++-19 meson setup in a new build folder',
  )
endif

add_project_arguments(
  cpp.get_supported_arguments('-Wshadow', '-Wconversion', '-Wimplicit-fallthrough'),
  language: 'cpp',
)

threads_dep = dependency('threads')
liburing_dep = dependency('liburing', version: '>=2.3', include_type: 'system')
hwloc_dep = dependency('hwloc', version: '>=2.5', include_type: 'system')
fmt_dep = dependency('fmt', version: '>=9', include_type: 'system')
libdw_dep = dependency('libdw', include_type: 'system')
hiredis_dep = dependency(
  'hiredis',
  version: '>=0.14',
  include_type: 'system',
  required: get_option('hiredis'),
)
openssl_dep = dependency(
  'openssl',
  version: '>=3.0',
  include_type: 'system',
  required: get_option('openssl'),
)
cares_dep = dependency(
  'libcares',
  version: '>=1.18',
  include_type: 'system',
  required: get_option('c-ares'),
)

subdir('reactor')
subdir('sched')
subdir('net')

pinshard_dep = net_dep
meson.override_dependency('pinshard', pinshard_dep)

required = ['fmt', 'hwloc', 'libdw', 'liburing']
foreach name, optional : {'hiredis': hiredis_dep, 'openssl': openssl_dep, 'libcares': cares_dep}
  required += optional.found() ? name : []
endforeach

import('pkgconfig').generate(
  net_lib,
  name: 'pinshard',
  filebase: 'pinshard',
  description: 'Pinned io_uring shards and coroutines, for servers with very many connections',
  libraries: [sched_lib, reactor_lib, threads_dep],
  requires: required,
  extra_cflags: ['-std=c++23'],
)

meson.override_dependency('pinshard-simulation', simulation_dep)

import('pkgconfig').generate(
  name: 'pinshard-simulation',
  description: 'Runs pinshard servers in virtual time from a seed, for their tests',
  libraries: ['-L${libdir}', '-lpinshard-simulation'],
  requires: 'pinshard',
)

if meson.is_subproject()
  subdir_done()
endif

# Our programs use mimalloc as their malloc, unless a sanitizer brings its own.
malloc_dep = get_option('b_sanitize') == 'none' ? cpp.find_library('mimalloc') : []

subdir('apps')
subdir('bench')
if get_option('tests')
  subdir('tests')
endif
