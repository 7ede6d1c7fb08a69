subdir('peers')
subdir('client')
subdir('jobs')
subdir('soak')
if get_option('benchmarks')
  subdir('micro')
endif
