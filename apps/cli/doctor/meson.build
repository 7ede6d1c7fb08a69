doctor_dep = declare_dependency(
  sources: files(
    'command.cpp',
    'cpus.cpp',
    'dpdk.cpp',
    'fixes.cpp',
    'interrupts.cpp',
    'kernel.cpp',
    'limits.cpp',
    'machine.cpp',
    'quota.cpp',
    'report.cpp',
    'text.cpp',
    'trial.cpp',
  ),
  dependencies: liburing_dep,
)
