"""The machine on which the servers run: this one, or one that a shell command reaches."""

import json
import resource
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..failure import Failure
from . import keeper, processes
from .servers import Server

# Calls the keeper's method of that name.
Call = Callable[..., Any]

GRACE_S = 1


def _cpu_ns_of_ended_children() -> int:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return round((used.ru_utime + used.ru_stime) * 1e9)


@dataclass(frozen=True)
class Running:
    """A server that listens. Its readings include any process that it has started."""

    call: Call
    pid: int
    address: str
    port: int

    def total(self, reading: str) -> int:
        return int(sum(self.call("read", self.pid, reading)))

    def cpu_ns_of_each_thread(self) -> dict[str, int]:
        of_each_process = self.call("read", self.pid, "cpu_ns_by_thread")
        return {thread: ns for each in of_each_process for thread, ns in each.items()}

    def drive_with(self, client: Sequence[str], cpus: Sequence[int]) -> tuple[str, int, int]:
        """Returns the client's output, the server's CPU time meanwhile, and the client's."""
        server_before, own_before = self.total("cpu_ns"), _cpu_ns_of_ended_children()
        output = processes.output_of(client, cpus)
        own_ns = _cpu_ns_of_ended_children() - own_before
        return output, self.total("cpu_ns") - server_before, own_ns

    @contextmanager
    def blamed_if_dead(self) -> Iterator[None]:
        """If the server has died, then that is the cause of whatever else went wrong."""
        try:
            yield
        except (Failure, OSError):
            self.call("require_running", self.pid, GRACE_S)
            raise


@dataclass(frozen=True)
class Host:
    call: Call
    address: str

    @contextmanager
    def serve(self, server: Server, cpus: Sequence[int]) -> Iterator[Running]:
        pid, port = self.call("start", server.command, dict(server.files), server.threads, cpus)
        try:
            yield Running(self.call, pid, self.address, port)
        finally:
            self.call("stop", pid)


@contextmanager
def here(programs: Path, address: str) -> Iterator[Host]:
    with closing(keeper.Keeper(programs, address)) as own:
        yield Host(lambda method, *arguments: getattr(own, method)(*arguments), address)


class _Link:
    """The standard streams of a keeper on another machine."""

    def __init__(self, shell: processes.Child):
        self._shell = shell
        self._is_in_step = True

    def call(self, *words: Any) -> Any:
        if not self._is_in_step:
            # A call was cut short. The keeper stops every server anyway when we hang up.
            if words[0] == "stop":
                return None
            raise Failure("lost touch with the servers' machine")
        self._is_in_step = False
        self._shell.write_line(json.dumps(words))
        line = self._shell.read_line()
        try:
            answer = dict(json.loads(line))
        except (ValueError, TypeError):
            raise Failure(f"--server-shell interrupted with {line.strip()!r}") from None
        self._is_in_step = True
        if "failure" in answer:
            raise Failure(answer["failure"])
        return answer["result"]


@contextmanager
def through(shell: Sequence[str], checkout: Path, address: str) -> Iterator[Host]:
    """The keeper's command goes to sh's input, since ssh would split its words a second time."""
    start_keeper = ["python3", "-m", keeper.__name__, "build/bin", address]
    with processes.start([*shell, "sh"]) as far:
        far.write_line(f"cd {shlex.quote(str(checkout))} && exec {shlex.join(start_keeper)}; exit")
        try:
            greeting = far.read_line().strip()
        except Failure as failure:
            raise Failure(f"cannot start servers through --server-shell: {failure}") from failure
        if greeting != keeper.GREETING:
            raise Failure(f"--server-shell said {greeting!r} in place of {keeper.GREETING!r}")
        try:
            yield Host(_Link(far).call, address)
        finally:
            far.hang_up()
