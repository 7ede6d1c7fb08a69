# Each fuzz target has:
#   checks   its files in checks/
#   parsers  what it is there to test, and whose coverage it reports
#   beneath  what those hand their input to, which must be under the sanitizers too

fuzz_buffers = [
  'reactor/src/buffer.cpp',
  'reactor/src/buffer_queue.cpp',
  'reactor/src/pool.cpp',
  'reactor/src/timer_wheel.cpp',
]
fuzz_tcp = [
  'net/src/native/tcp/acknowledgement.cpp',
  'net/src/native/tcp/connection_table.cpp',
  'net/src/native/tcp/control_block.cpp',
  'net/src/native/tcp/engine.cpp',
  'net/src/native/tcp/input.cpp',
  'net/src/native/tcp/listening_port.cpp',
  'net/src/native/tcp/output.cpp',
  'net/src/native/tcp/reassembly.cpp',
  'net/src/native/tcp/recovery.cpp',
  'net/src/native/tcp/secrets.cpp',
  'net/src/native/tcp/timers.cpp',
]
fuzz_values = ['net/src/address.cpp', 'net/src/text.cpp', 'net/src/units.cpp']
fuzz_load_requests = ['apps/cli/load/http/request.cpp', 'apps/cli/load/text.cpp']

fuzz_targets = {
  'http': {
    'checks': ['client_input.cpp', 'replies.cpp', 'requests.cpp'],
    'parsers': [
      'apps/cli/admin_client/reply.cpp',
      'apps/cli/load/http/protocol.cpp',
      'net/src/http/body_decoder.cpp',
      'net/src/http/client/response_head.cpp',
      'net/src/http/client/url.cpp',
      'net/src/http/head_parser.cpp',
      'net/src/http/head_scanner.cpp',
    ],
    'beneath': [
      'apps/cli/load/http/request_mix.cpp',
      'net/src/http/syntax.cpp',
      'net/src/http/target.cpp',
    ] + fuzz_load_requests + fuzz_values,
  },
  'urls': {
    'checks': ['locations.cpp', 'paths.cpp'],
    'parsers': [
      'apps/cli/load/http/request_file.cpp',
      'apps/cli/load/http/status_set.cpp',
      'apps/cli/load/url.cpp',
      'net/src/cache_stores/redis_location.cpp',
      'net/src/http/pattern.cpp',
      'net/src/http/syntax.cpp',
      'net/src/http/target.cpp',
    ] + fuzz_load_requests,
    'beneath': [
      'apps/cli/admin_client/client.cpp',
      'apps/cli/admin_client/parse_stats.cpp',
      'apps/cli/admin_client/reply.cpp',
    ] + fuzz_values,
  },
  'websocket': {
    'checks': ['websocket_frames.cpp'],
    'parsers': [
      'net/src/websocket/decoder.cpp',
      'net/src/websocket/frame.cpp',
      'net/src/websocket/utf8.cpp',
    ],
    'beneath': fuzz_buffers,
  },
  'packets': {
    'checks': ['frames.cpp', 'wire_formats.cpp'],
    'parsers': [
      'net/src/native/ip/host_input.cpp',
      'net/src/native/wire/ethernet.cpp',
      'net/src/native/wire/ip.cpp',
      'net/src/native/wire/tcp.cpp',
    ],
    'beneath': [
      'net/src/native/ip/flow_directory.cpp',
      'net/src/native/ip/host.cpp',
      'net/src/native/ip/host_output.cpp',
      'net/src/native/ip/neighbours.cpp',
      'net/src/native/ip/transmitter.cpp',
    ] + fuzz_tcp + fuzz_buffers,
  },
  'segments': {
    'checks': ['connection_model.cpp', 'segments.cpp'],
    'parsers': fuzz_tcp,
    'beneath': fuzz_buffers,
  },
  'settings': {
    'checks': ['configuration.cpp', 'values.cpp'],
    'parsers': [
      'net/src/app/assignment.cpp',
      'net/src/app/command_line.cpp',
      'net/src/app/config_file.cpp',
      'net/src/app/config_printer.cpp',
      'net/src/app/settings.cpp',
      'net/src/app/spelling.cpp',
      'net/src/app/value_kinds.cpp',
      'net/src/native/dpdk/arguments.cpp',
    ] + fuzz_values,
    'beneath': ['net/src/native/native.cpp'],
  },
  'records': {
    'checks': ['records.cpp', 'reports.cpp'],
    'parsers': [
      'apps/cli/admin_client/parse_stats.cpp',
      'net/src/app/handover_description.cpp',
      'net/src/cache_stores/record.cpp',
      'net/src/diagnosis/short_name.cpp',
    ],
    'beneath': ['apps/cli/admin_client/stats.cpp'] + fuzz_values,
  },
}

fuzz_dep = declare_dependency(
  dependencies: [net_dep, json_dep],
  include_directories: ['../../apps/cli', '../../net/src'],
)
fuzz_common = files('check.cpp', 'made_up_names.cpp')
fuzz_oracle = static_library('fuzz-oracle', '../http/beast_oracle.cpp')
libfuzzer_entry = static_library(
  'libfuzzer-entry',
  'libfuzzer_entry.cpp',
  # Or each replay would leave a profile in the working folder.
  cpp_args: get_option('fuzzers') ? '-fprofile-instr-generate=/dev/null' : [],
  build_by_default: false,
)

fuzz_checks = []
fuzzed_paths = []
foreach name, target : fuzz_targets
  foreach check : target['checks']
    fuzz_checks += files('checks' / check)
  endforeach
  foreach path : target['parsers'] + target['beneath']
    fuzzed_paths += path in fuzzed_paths ? [] : [path]
  endforeach
endforeach

fuzzed_sources = []
fuzzed_beyond_the_library = []
foreach path : fuzzed_paths
  fuzzed_sources += files('../..' / path)
  if path.startswith('apps/') or (path.contains('/dpdk/') and not dpdk_dep.found())
    fuzzed_beyond_the_library += files('../..' / path)
  endif
endforeach

# Alone, so that the path of the checkout keeps only one file from the compiler's cache.
fuzz_seeds = static_library(
  'fuzz-seeds',
  'seeds.cpp',
  cpp_args: '-DPINSHARD_FUZZ_SEEDS="@0@"'.format(meson.current_source_dir() / 'seeds'),
)

suites += {
  'fuzz': [
    declare_dependency(dependencies: fuzz_dep, link_with: [fuzz_oracle, fuzz_seeds]),
    files('seeds_test.cpp') + fuzz_common + fuzz_checks + fuzzed_beyond_the_library,
  ],
}

if not get_option('fuzzers')
  subdir_done()
endif

# Only what a target reaches is compiled like this. The linker takes these objects first and the
# rest from the ordinary libraries, which the compiler's cache has from any other build.
fuzzer_flags = [
  '-fsanitize=fuzzer,address,undefined,float-cast-overflow',
  '-fno-sanitize-recover=all',
  '-fprofile-instr-generate',
]
instrumented = static_library(
  'instrumented',
  fuzz_common + fuzz_checks + fuzzed_sources,
  cpp_args: fuzzer_flags + ['-fcoverage-mapping', '-gline-tables-only', '-D_GLIBCXX_ASSERTIONS'],
  dependencies: fuzz_dep,
  override_options: ['optimization=1'],
  build_by_default: false,
)

foreach name, target : fuzz_targets
  parsers = []
  others = fuzz_common
  foreach path : target['parsers']
    parsers += files('../..' / path)
  endforeach
  foreach path : target['beneath']
    others += files('../..' / path)
  endforeach
  foreach check : target['checks']
    others += files('checks' / check)
  endforeach
  executable(
    name + '-fuzzer',
    objects: instrumented.extract_objects(parsers + others),
    # For scripts/run_fuzzers.py, which finds them in Meson's description of the build.
    extra_files: parsers,
    dependencies: fuzz_dep,
    link_with: fuzz_oracle,
    link_whole: libfuzzer_entry,
    link_args: fuzzer_flags,
  )
endforeach
