"""Counts the user-space instructions of an echo request by stepping through them with ptrace.

Virtual machines often have no hardware counters, and Debian 12's valgrind hangs in io_uring_enter.
"""

import ctypes
import os
import select
import signal
import socket
import time
from pathlib import Path

from ..failure import Failure
from .processes import Child

PTRACE_CONT = 7
PTRACE_SINGLESTEP = 9
PTRACE_DETACH = 17
PTRACE_SEIZE = 0x4206
PTRACE_INTERRUPT = 0x4207
WAIT_FOR_THREADS = 0x40000000

MESSAGE = b"x" * 64
WARM_UP_REQUESTS = 2000
COUNTED_REQUESTS = 15

# A thread that does not finish a step in this time is asleep in the kernel.
ASLEEP_AFTER_S = 0.02

_libc = ctypes.CDLL(None, use_errno=True)


def _ptrace(request: int, thread: int) -> None:
    if _libc.ptrace(request, thread, None, None) != 0:
        raise Failure(f"cannot trace the server: {os.strerror(ctypes.get_errno())}")


def _first_shard(server: Child) -> int:
    for thread in Path(f"/proc/{server.pid}/task").iterdir():
        if (thread / "comm").read_text().strip() == "shard-0":
            return int(thread.name)
    raise Failure(f"{server.name} has no thread called shard-0")


def _step_until_asleep(thread: int) -> int:
    steps = 0
    stepped_at = time.monotonic()
    while time.monotonic() - stepped_at < ASLEEP_AFTER_S:
        if os.waitpid(thread, os.WNOHANG | WAIT_FOR_THREADS)[0] != 0:
            _ptrace(PTRACE_SINGLESTEP, thread)
            steps += 1
            stepped_at = time.monotonic()
    return steps


def _count_one(thread: int, client: socket.socket) -> int:
    client.sendall(MESSAGE)
    steps = _step_until_asleep(thread)
    while not select.select([client], [], [], 0)[0]:
        more = _step_until_asleep(thread)
        if more == 0 and not select.select([client], [], [], 1)[0]:
            raise Failure(
                "the traced server did not answer: it must serve its first client on shard 0"
            )
        steps += more
    client.recv(len(MESSAGE), socket.MSG_WAITALL)
    return steps


def _has_trap_pending(thread: int) -> bool:
    pending = Path(f"/proc/{thread}/status").read_text().partition("SigPnd:")[2].split()[0]
    return int(pending, 16) >> (signal.SIGTRAP - 1) & 1 == 1


def _detach(thread: int) -> None:
    _ptrace(PTRACE_INTERRUPT, thread)
    os.waitpid(thread, WAIT_FOR_THREADS)
    # The interruption ends the step that was under way, whose trap would kill the untraced server.
    while _has_trap_pending(thread):
        _ptrace(PTRACE_CONT, thread)
        os.waitpid(thread, WAIT_FOR_THREADS)
    _ptrace(PTRACE_DETACH, thread)


def per_request(server: Child, port: int) -> float:
    """For a lone request, from waking to sleeping again, so that nothing is shared out.

    It is the fewest of several. The others take up to 200 more, at random.
    """
    thread = _first_shard(server)
    with socket.create_connection(("127.0.0.1", port)) as client:
        for _ in range(WARM_UP_REQUESTS):
            client.sendall(MESSAGE)
            client.recv(len(MESSAGE), socket.MSG_WAITALL)
        _ptrace(PTRACE_SEIZE, thread)
        try:
            _ptrace(PTRACE_INTERRUPT, thread)
            _step_until_asleep(thread)
            return min(_count_one(thread, client) for _ in range(COUNTED_REQUESTS))
        finally:
            _detach(thread)
