# Only so that the lint sees these: the suite builds them against an installed copy. A flag of its
# own keeps the lint from joining a file with the others, which have the same names.
frozen = 'dns http server shards simulation sockets storage tasks tls tool values websocket'
foreach name : frozen.split()
  executable(
    name + '-0.1',
    '0.1' / name + '.cpp',
    cpp_args: '-DFROZEN_' + name.to_upper(),
    dependencies: simulation_dep,
    build_by_default: false,
  )
endforeach
