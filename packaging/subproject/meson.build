# What dependency('pinshard') gives a project that has us as a subproject.

# Named again as system folders, which wins, so that its warnings do not reach our headers.
headers_dep = declare_dependency(
  compile_args: '-std=c++23',
  include_directories: include_directories(
    '../../net/include',
    '../../sched/include',
    '../../reactor/include',
    is_system: true,
  ),
)

foreach name, ours : {'pinshard': net_dep, 'pinshard-simulation': simulation_dep}
  meson.override_dependency(name, declare_dependency(dependencies: [headers_dep, ours]))
endforeach
