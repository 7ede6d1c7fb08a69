executable('example-proxy', 'main.cpp', dependencies: [malloc_dep, pinshard_dep])
