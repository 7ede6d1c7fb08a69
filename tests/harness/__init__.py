"""What the pytest suites share: the build under test, its processes and their clients."""
