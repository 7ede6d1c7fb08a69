# The client that drives the servers in a race.
executable('burst-client', 'burst_client.cpp', dependencies: liburing_dep, build_by_default: false)
