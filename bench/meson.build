subdir('peers')
subdir('c10k')
if get_option('benchmarks')
  subdir('micro')
endif
