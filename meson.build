project(
  'pinshard',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: [
    'buildtype=release',
    'warning_level=2',
    'default_library=static',
    'pkgconfig.relocatable=true',
  ],
)

# Inside another project we only build the library, and install nothing.
standalone = not meson.is_subproject()

if standalone and get_option('default_library') != 'static'
  error(
    'pinshard has only static libraries, since its headers inline what changes between releases: '
    + 'use -Ddefault_library=static',
  )
endif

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

# GCC's -Wshadow also objects to a scoped enumerator or a parameter that is named like a type.
shadowing = cpp.get_id() == 'gcc' ? '-Wshadow=local' : '-Wshadow'
# Another project's choice of warnings is meant for its own code.
warnings = standalone ? [shadowing, '-Wconversion', '-Wimplicit-fallthrough'] : ['-w']
add_project_arguments(cpp.get_supported_arguments(warnings), language: 'cpp')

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

if not standalone
  subdir('packaging/subproject')
  subdir_done()
endif

subdir('packaging')

# Our programs use mimalloc as their malloc, unless a sanitizer brings its own.
programs = get_option('programs')
with_programs = programs.allowed()
malloc_dep = []
if with_programs and get_option('b_sanitize') == 'none'
  malloc_dep = cpp.find_library('mimalloc', required: programs)
  with_programs = malloc_dep.found()
endif

if with_programs
  subdir('apps')
  subdir('bench')
  if get_option('tests')
    subdir('tests')
  endif
elif get_option('tests') or get_option('benchmarks')
  error(
    'the tests and the benchmarks need the programs: '
    + 'apt install libmimalloc-dev, and use -Dprograms=enabled',
  )
endif

summary(
  {
    'programs': with_programs,
    'openssl': openssl_dep.found(),
    'c-ares': cares_dep.found(),
    'hiredis': hiredis_dep.found(),
    'dpdk': dpdk_dep.found(),
  },
  section: 'Optional parts',
  bool_yn: true,
)
