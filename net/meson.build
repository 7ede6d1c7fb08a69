cpp.has_header('CLI/App.hpp', required: true)
cpp.has_header('boost/beast/version.hpp', required: true)
cpp.has_header('nlohmann/json_fwd.hpp', required: true)
# As headers only, so that users have nothing more to link.
cpp.has_header('toml++/toml.h', required: true)

net_include = include_directories('include')

redis_sources = []
if hiredis_dep.found()
  redis_sources = files('src/cache_stores/redis_client.cpp', 'src/cache_stores/redis_store.cpp')
endif

subdir('src/native')

net_sources = []
subdir('src/dns')
subdir('src/http/client')
subdir('src/http/static_files')
subdir('src/tls')
subdir('src/udp')
subdir('src/websocket')

net_lib = static_library(
  'pinshard-net',
  files(
    'src/address.cpp',
    'src/admin/inquirer.cpp',
    'src/admin/port.cpp',
    'src/admin/prometheus.cpp',
    'src/admin/routes.cpp',
    'src/admin/stats.cpp',
    'src/admin/subject.cpp',
    'src/admin/timeline.cpp',
    'src/admin/visits.cpp',
    'src/app/app_life.cpp',
    'src/app/assignment.cpp',
    'src/app/certificate_reloader.cpp',
    'src/app/command_line.cpp',
    'src/app/config_file.cpp',
    'src/app/config_printer.cpp',
    'src/app/configure.cpp',
    'src/app/environment.cpp',
    'src/app/exit.cpp',
    'src/app/flags.cpp',
    'src/app/handover.cpp',
    'src/app/handover_description.cpp',
    'src/app/help.cpp',
    'src/app/oversight.cpp',
    'src/app/restarter.cpp',
    'src/app/run_app.cpp',
    'src/app/run_tool.cpp',
    'src/app/service_manager.cpp',
    'src/app/settings.cpp',
    'src/app/signal_watcher.cpp',
    'src/app/spelling.cpp',
    'src/app/succession.cpp',
    'src/app/value_kinds.cpp',
    'src/cache_stores/file_store.cpp',
    'src/cache_stores/key_files.cpp',
    'src/cache_stores/open.cpp',
    'src/cache_stores/record.cpp',
    'src/cache_stores/redis_location.cpp',
    'src/diagnosis/blocked_stack.cpp',
    'src/diagnosis/program_image.cpp',
    'src/diagnosis/running_stack.cpp',
    'src/diagnosis/short_name.cpp',
    'src/diagnosis/stall_detector.cpp',
    'src/diagnosis/strand_labels.cpp',
    'src/diagnosis/task_tree.cpp',
    'src/http/body_decoder.cpp',
    'src/http/conversation.cpp',
    'src/http/date_field.cpp',
    'src/http/encoding.cpp',
    'src/http/exchange.cpp',
    'src/http/exchange_body.cpp',
    'src/http/failure.cpp',
    'src/http/head_parser.cpp',
    'src/http/head_scanner.cpp',
    'src/http/pattern.cpp',
    'src/http/reply.cpp',
    'src/http/request.cpp',
    'src/http/response.cpp',
    'src/http/router.cpp',
    'src/http/server.cpp',
    'src/http/status.cpp',
    'src/http/syntax.cpp',
    'src/http/target.cpp',
    'src/kernel/listener_registry.cpp',
    'src/kernel/socket.cpp',
    'src/kernel/socket_acceptor.cpp',
    'src/kernel/socket_stream.cpp',
    'src/kernel/socket_transport.cpp',
    'src/kernel/unix_socket.cpp',
    'src/limits.cpp',
    'src/log.cpp',
    'src/server_defaults.cpp',
    'src/socket_address.cpp',
    'src/tcp/admission.cpp',
    'src/tcp/balancer.cpp',
    'src/tcp/connection.cpp',
    'src/tcp/layered_stream.cpp',
    'src/tcp/listener.cpp',
    'src/tcp/reader.cpp',
    'src/tcp/reception.cpp',
    'src/tcp/securing.cpp',
    'src/tcp/server.cpp',
    'src/tcp/sessions.cpp',
    'src/tcp/settings.cpp',
    'src/tcp/shedder.cpp',
    'src/tcp/stream.cpp',
    'src/tcp/stream_moving.cpp',
    'src/tcp/stream_timeouts.cpp',
    'src/tcp/transport.cpp',
    'src/tcp/transport_choice.cpp',
    'src/text.cpp',
    'src/units.cpp',
  ),
  net_sources,
  redis_sources,
  native_sources,
  cpp_args: [
    '-DPINSHARD_VERSION="@0@"'.format(meson.project_version()),
    hiredis_dep.found() ? '-DPINSHARD_HAS_HIREDIS' : [],
  ],
  include_directories: net_include,
  dependencies: [sched_dep, fmt_dep, libdw_dep, hiredis_dep, openssl_dep, cares_dep, dpdk_link_dep],
  link_whole: dpdk_device_lib,
  install: standalone,
)

net_dep = declare_dependency(
  include_directories: net_include,
  link_with: net_lib,
  dependencies: [sched_dep, fmt_dep],
)

subdir('src/simulation')
