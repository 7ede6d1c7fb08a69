if dpdk_dep.found()
  suites += {
    'dpdk': [
      declare_dependency(
        dependencies: [net_dep, dpdk_flags_dep, dpdk_link_dep],
        compile_args: '-DALLOW_EXPERIMENTAL_API',
        include_directories: '../../net/src',
      ),
      files('device_test.cpp', 'memif_test.cpp'),
    ],
  }
else
  suites += {'dpdk': [[], files('absent_test.cpp')]}
endif
