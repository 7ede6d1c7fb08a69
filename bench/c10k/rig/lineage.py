"""Follows a server through its restarts, and makes sure that no successor outlives us."""

import ctypes
import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..failure import Failure
from .processes import ANSWER_TIMEOUT_S, Child, Command, await_port, exit_code_of, start

PR_SET_CHILD_SUBREAPER = 36
POLL_INTERVAL_S = 0.01


def _ending(pid: int) -> str | None:
    """How a child has ended, if it has."""
    if (code := exit_code_of(pid)) is None:
        return None
    if code >= 0:
        return f"exited with code {code}"
    return f"was ended by a signal: {signal.strsignal(-code)}"


class Lineage:
    """A server and its successors, which all write to the first one's log."""

    def __init__(self, first: Child, port: int):
        self.port = port
        self._first = first
        self._pid = first.pid

    @property
    def pid(self) -> int:
        """Of the process that now serves."""
        return self._pid

    def read_log(self) -> str:
        return self._first.read_log()

    def require_running(self, grace_s: float = 0) -> None:
        time.sleep(grace_s)
        if ending := _ending(self._pid):
            raise Failure(f"{self._first.name}, process {self._pid}, {ending}")

    def restart(self) -> None:
        """Returns once the old process has drained."""
        self.require_running()
        logged_before = len(self._first.read_log())
        os.kill(self._pid, signal.SIGUSR2)
        deadline = time.monotonic() + ANSWER_TIMEOUT_S
        while time.monotonic() < deadline:
            # In this order, since a process has written all that it will only once it has ended.
            ending = _ending(self._pid)
            news = self._first.read_log()[logged_before:]
            if refusal := re.search(r"(cannot restart|the restart has failed).*", news):
                raise Failure(refusal[0])
            successor = re.search(r"process (\d+) has taken over", news)
            if successor and ending == "exited with code 0":
                if self._pid != self._first.pid:  # That one's id must stay the group's.
                    os.waitpid(self._pid, 0)
                self._pid = int(successor[1])
                return
            if ending:
                self.require_running()
            time.sleep(POLL_INTERVAL_S)
        raise Failure(f"a restart was not over after {ANSWER_TIMEOUT_S} s")


def _start_watchdog(group: int) -> "subprocess.Popen[bytes]":
    """It kills the group when its input ends, which is also when we are killed.

    The kernel does that for the first server only. In a session of its own, the watchdog is spared
    by a signal to our group.
    """
    return subprocess.Popen(
        ["/bin/sh", "-c", f"read -r _; kill -s KILL -- -{group}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


@contextmanager
def start_lineage(command: Command) -> Iterator[Lineage]:
    # A successor then becomes our child when its predecessor exits, and we learn how it ends.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    with start(command) as first:
        lineage = Lineage(first, await_port(first))
        try:
            # It has ended before the first one is reaped, and so while the group's id is ours.
            with _start_watchdog(first.pid):
                yield lineage
                lineage.require_running()
        finally:
            # The first one began a process group. That also has a successor not yet in the log.
            os.killpg(first.pid, signal.SIGKILL)
            first.process.wait()
            with suppress(ChildProcessError):
                while True:
                    os.waitpid(-first.pid, 0)
