executable('sample-app', 'sample_app.cpp', dependencies: pinshard_dep)
