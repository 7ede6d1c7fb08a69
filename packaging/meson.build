# Installs the headers, and the files by which pkg-config and CMake find an installed copy.

foreach layer : ['reactor', 'sched', 'net']
  install_subdir('..' / layer / 'include/pinshard', install_dir: get_option('includedir'))
endforeach

# The libraries are static, so a user's program links all of these. Our headers include only fmt's.
linked_modules = ['hwloc', 'libdw', 'liburing']
foreach name, optional : {'hiredis': hiredis_dep, 'openssl': openssl_dep, 'libcares': cares_dep}
  linked_modules += optional.found() ? name : []
endforeach

pkgconfig = import('pkgconfig')

pkgconfig.generate(
  net_lib,
  name: 'pinshard',
  filebase: 'pinshard',
  description: 'Pinned io_uring shards and coroutines, for servers with very many connections',
  libraries: [sched_lib, reactor_lib, threads_dep],
  requires: ['fmt', linked_modules],
  extra_cflags: ['-std=c++23'],
)

pkgconfig.generate(
  name: 'pinshard-simulation',
  description: 'Runs pinshard servers in virtual time from a seed, for their tests',
  libraries: ['-L${libdir}', '-lpinshard-simulation'],
  requires: 'pinshard',
)

# Meson's own module for these would make everyone install CMake.
foreach name : ['pinshard-config.cmake', 'pinshard-config-version.cmake']
  configure_file(
    input: 'cmake' / name + '.in',
    output: name,
    configuration: {
      'version': meson.project_version(),
      'libdir': get_option('prefix') / get_option('libdir'),
      'includedir': get_option('prefix') / get_option('includedir'),
      'linked_modules': ' '.join(linked_modules),
      'dpdk_link_args': ';'.join(dpdk_link_args),
    },
    install_dir: get_option('libdir') / 'cmake/pinshard',
  )
endforeach
