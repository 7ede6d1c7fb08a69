"""Waits for conditions, so that no test depends on how fast the machine is."""

import time

# Only a hang takes this long.
PATIENCE_S = 60


def wait_until(condition, describe):
    """Returns the first true value of `condition()`. `describe()` says what never happened."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {PATIENCE_S} s for {describe()}"
        time.sleep(0.005)
    return value
