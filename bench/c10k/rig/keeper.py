"""Starts and watches the servers of one machine. Every argument and result can be JSON.

Run as a program it takes its calls from standard input, a line each, and ends with that input.
"""

import json
import os
import shutil
import signal
import socket
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from ..failure import Failure
from . import description, machine, processes, readings, servers
from .processes import Child

GREETING = "pinshard's keeper, protocol 1"

# Debian puts nginx in a folder that is only on root's path.
SEARCH_PATH = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin"])


class Keeper:
    def __init__(self, programs: Path, address: str):
        self._programs, self._address = programs.absolute(), address
        self._running: dict[int, tuple[Child, ExitStack]] = {}
        # Not every server raises its own limit.
        machine.raise_open_files()

    def close(self) -> None:
        for pid in list(self._running):
            self.stop(pid)

    def describe(self) -> dict[str, Any]:
        return {
            "facts": description.of_this_machine() | description.of_this_checkout(),
            "boot": description.boot_id(),
            "cores": machine.allowed_cores(),
        }

    def require_open_files(self, connections: int) -> None:
        machine.require_open_files(connections)

    def find(self, program: str) -> str | None:
        found = shutil.which(program.replace(servers.BIN, str(self._programs)), path=SEARCH_PATH)
        return found and os.path.abspath(found)

    def version(self, program: str, flag: str) -> str:
        return description.first_line_of([self.find(program) or program, flag])

    def _free_port(self) -> int:
        with socket.socket() as probe:
            try:
                probe.bind((self._address, 0))
            except OSError as error:
                raise Failure(f"cannot listen on {self._address}: {error.strerror}") from error
            return int(probe.getsockname()[1])

    def _accepts(self, port: int) -> bool:
        with socket.socket() as probe:
            probe.settimeout(1)
            return probe.connect_ex((self._address, port)) == 0

    def start(
        self, command: Sequence[str], files: Mapping[str, str], threads: int, cpus: Sequence[int]
    ) -> tuple[int, int]:
        """Returns the server's process id and its port, once it listens."""
        port = self._free_port()
        is_told_port = any(servers.PORT in text for text in (*command, *files.values()))
        values = {servers.ADDRESS: self._address, servers.PORT: port, servers.THREADS: threads}

        def filled(text: str) -> str:
            for name, value in values.items():
                text = text.replace(name, str(value))
            return text

        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory())) if files else None
            for name, text in files.items():
                (folder or Path()).joinpath(name).write_text(filled(text))
            words = [self.find(command[0]) or command[0], *map(filled, command[1:])]
            server = stack.enter_context(processes.start(words, cpus=cpus, cwd=folder, talks=False))
            if is_told_port:
                processes.await_port(server, lambda _: port if self._accepts(port) else None)
            else:
                port = processes.await_port(server)
            self._running[server.pid] = server, stack.pop_all()
        return server.pid, port

    def read(self, pid: int, reading: str) -> list[Any]:
        """Takes one of `readings` from the server, and from each process that it has started."""
        self.require_running(pid, 0)
        return [getattr(readings, reading)(each) for each in readings.session_of(pid)]

    def require_running(self, pid: int, grace_s: float) -> None:
        self._running[pid][0].require_running(grace_s)

    def stop(self, pid: int) -> None:
        self._running.pop(pid)[1].close()


def main() -> None:
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit(1))
    with closing(Keeper(Path(sys.argv[1]), sys.argv[2])) as keeper:
        print(GREETING, flush=True)
        for line in sys.stdin:
            method, *arguments = json.loads(line)
            try:
                answer = {"result": getattr(keeper, method)(*arguments)}
            except (Failure, OSError) as failure:
                answer = {"failure": str(failure)}
            print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
