"""Divides the machine's CPUs between a server and its load, and checks its limits."""

import os
import resource
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..failure import Failure

# For listeners, rings, logs and the standard streams.
SPARE_FILES = 256


@dataclass(frozen=True)
class Placement:
    server: Sequence[int]
    client: Sequence[int]
    is_shared: bool = False

    def one_each(self) -> "Placement":
        return Placement(self.server[:1], self.client[:1], self.is_shared)

    def __str__(self) -> str:
        if self.is_shared:
            return f"the server and the load share {_name(self.server)}, as no core is left"
        return f"the server on {_name(self.server)}, the load on {_name(self.client)}"


def cpu_list(cpus: Iterable[int]) -> str:
    return ",".join(map(str, cpus))


def _name(cpus: Sequence[int]) -> str:
    return f"{'CPU' if len(cpus) == 1 else 'CPUs'} {cpu_list(cpus)}"


def allowed_cores() -> list[list[int]]:
    """The CPUs that this process may use, grouped by physical core."""
    cores: dict[str, list[int]] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        core = siblings.read_text() if siblings.exists() else str(cpu)
        cores.setdefault(core, []).append(cpu)
    return list(cores.values())


def two_cores() -> list[int]:
    """One CPU of each."""
    cpus = [core[0] for core in allowed_cores()[:2]]
    if len(cpus) < 2:
        raise Failure("this needs two cores, and only one is allowed")
    return cpus


def split_cores(cores: Sequence[Sequence[int]]) -> Placement:
    """Gives each side whole cores, since SMT siblings slow each other. The load gets an odd one."""
    if len(cores) == 1:
        return Placement(cores[0], cores[0], is_shared=True)
    half = len(cores) // 2
    return Placement(
        server=[cpu for core in cores[:half] for cpu in core],
        client=[cpu for core in cores[half:] for cpu in core],
    )


def one_core_each() -> Placement:
    return split_cores(allowed_cores()).one_each()


def place(
    servers_cores: Sequence[Sequence[int]], cores: Sequence[Sequence[int]], is_one_machine: bool
) -> Placement:
    """Gives the server a CPU of each of its cores, and the load some of the `cores` that are left.

    A request costs both sides about the same, so the load gets up to twice as many.
    """
    server = [core[0] for core in servers_cores]
    taken = {cpu for core in servers_cores for cpu in core} if is_one_machine else set()
    left = [core[0] for core in cores if taken.isdisjoint(core)]
    if not left:
        return Placement(server, [core[0] for core in cores], is_shared=True)
    return Placement(server, left[: 2 * len(server)])


def raise_open_files() -> None:
    """To the hard limit, for this process and those that it starts."""
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))


def require_open_files(connections: int, flag: str = "--connections") -> None:
    """Only the hard limit matters, because each program raises its own soft one."""
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = connections + SPARE_FILES
    if hard_limit != resource.RLIM_INFINITY and hard_limit < needed:
        raise Failure(
            f"{connections:,} connections need {needed:,} open files, but the hard limit is "
            f"{hard_limit:,}: raise it (as root, ulimit -n {needed}) or lower {flag}"
        )
