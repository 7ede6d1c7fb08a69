"""Races servers in short alternating bursts, so that the machine's drift affects them alike."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from . import readings, stats
from .display import progress
from .processes import Child, Command, program, start, start_server

Entrant = TypeVar("Entrant")
Runner = TypeVar("Runner")
Result = TypeVar("Result")

BURST_MS = 250

# A process keeps the luck of its memory layout and hash buckets for life, which alternating does
# not cancel. So a race is run in heats, each with new processes.
PAIRS_PER_HEAT = 5

# A side that is on its CPU for this share of a burst has no time to spare.
SATURATED = 0.95


@dataclass(frozen=True)
class Load:
    programs: Path
    cpu: int
    connections: int
    message_bytes: int = 64
    # In place of an echo, this many requests for /plaintext at once.
    http_pipeline: int | None = None


@dataclass(frozen=True)
class Contender:
    name: str
    # Yields the server, once it listens, and its port.
    serve: Callable[[], AbstractContextManager[tuple[Child, int]]]

    @staticmethod
    def running(name: str, command: Command) -> "Contender":
        return Contender(name, lambda: start_server(command))


@dataclass(frozen=True)
class Burst:
    requests: int
    elapsed_ns: int
    server_cpu_ns: int
    client_cpu_ns: int

    @property
    def rate(self) -> float:
        return self.requests / self.elapsed_ns * 1e9

    @property
    def server_ns_per_request(self) -> float:
        return self.server_cpu_ns / self.requests

    @property
    def client_ns_per_request(self) -> float:
        return self.client_cpu_ns / self.requests


@dataclass(frozen=True)
class Summary:
    """The medians of one server's bursts."""

    rate: float
    server_ns_per_request: float
    client_ns_per_request: float
    client_busy: float

    @property
    def client_is_limit(self) -> bool:
        return self.client_busy >= SATURATED


@dataclass(frozen=True)
class Lane:
    """A server, and a client whose connections to it are open and have each been answered once."""

    server: Child
    client: Child

    def burst(self, length_ms: int = BURST_MS) -> Burst:
        server_before = readings.cpu_ns(self.server.pid)
        client_before = readings.cpu_ns(self.client.pid)
        self.client.write_line(str(length_ms))
        requests, elapsed_ns = map(int, self.client.read_line().split())
        return Burst(
            requests,
            elapsed_ns,
            server_cpu_ns=readings.cpu_ns(self.server.pid) - server_before,
            client_cpu_ns=readings.cpu_ns(self.client.pid) - client_before,
        )


@contextmanager
def connect(port: int, load: Load) -> Iterator[Child]:
    """Yields a client once each of its connections has been answered once."""
    command = [program(load.programs, "burst-client"), "--port", str(port), "--cpu", str(load.cpu)]
    command += ["--connections", str(load.connections), "--size", str(load.message_bytes)]
    if load.http_pipeline:
        command += ["--http-pipeline", str(load.http_pipeline)]
    with start(command) as client:
        client.read_line()
        yield client


@contextmanager
def open_lane(contender: Contender, load: Load) -> Iterator[Lane]:
    with contender.serve() as (server, port), connect(port, load) as client:
        lane = Lane(server, client)
        lane.burst()  # To warm up.
        yield lane


def in_turns(
    entrants: Sequence[Entrant],
    warm_up: Callable[[Entrant], AbstractContextManager[Runner]],
    burst: Callable[[Runner], Result],
    pairs: int,
    label: str,
) -> list[list[Result]]:
    """Returns each entrant's results. Those at the same index ran back to back."""
    results: list[list[Result]] = [[] for _ in entrants]
    for first in range(0, pairs, PAIRS_PER_HEAT):
        progress(f"{label}: starting")
        with ExitStack() as stack:
            turns = list(zip([stack.enter_context(warm_up(each)) for each in entrants], results))
            for pair in range(first, min(first + PAIRS_PER_HEAT, pairs)):
                progress(f"{label}: pair {pair + 1} of {pairs}")
                for runner, own in reversed(turns) if pair % 2 else turns:
                    own.append(burst(runner))
    return results


def race(contenders: Sequence[Contender], load: Load, pairs: int) -> list[list[Burst]]:
    label = f"{load.connections:,} connections"
    return in_turns(contenders, lambda each: open_lane(each, load), Lane.burst, pairs, label)


def rate_ratio(ours: Sequence[Burst], theirs: Sequence[Burst]) -> stats.Estimate:
    return stats.median([one.rate / other.rate for one, other in zip(ours, theirs, strict=True)])


def server_cpu_ratio(ours: Sequence[Burst], theirs: Sequence[Burst]) -> stats.Estimate:
    pairs = zip(ours, theirs, strict=True)
    return stats.median([a.server_ns_per_request / b.server_ns_per_request for a, b in pairs])


def summarise(bursts: Sequence[Burst]) -> Summary:
    return Summary(
        rate=statistics.median(each.rate for each in bursts),
        server_ns_per_request=statistics.median(each.server_ns_per_request for each in bursts),
        client_ns_per_request=statistics.median(each.client_ns_per_request for each in bursts),
        client_busy=statistics.median(each.client_cpu_ns / each.elapsed_ns for each in bursts),
    )
