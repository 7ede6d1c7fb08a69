# The subjects of the benchmark of jobs.
foreach name : ['job-bursts', 'saturated-echo']
  executable(
    name,
    name.underscorify() + '.cpp',
    dependencies: [malloc_dep, pinshard_dep],
    build_by_default: false,
  )
endforeach
