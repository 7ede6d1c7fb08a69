subdir('peers')
subdir('c10k')
subdir('jobs')
if get_option('benchmarks')
  subdir('micro')
endif
