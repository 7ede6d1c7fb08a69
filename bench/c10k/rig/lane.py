"""A server and the burst clients that are connected to it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .host import Running
from .processes import Child, program, start

# A side that is on its CPU for this share of a burst has no time to spare.
SATURATED = 0.9

# The burst client's own limits.
LONGEST_BURST_S = 10
MOST_CHURNING = 256
MOST_MESSAGE_BYTES = 16 << 20
DEEPEST_PIPELINE = 1024

# With more, a burst would be over after a few exchanges on each, which all begin together.
CONNECTIONS_FOR_A_PLAIN_BURST = 5000


@dataclass(frozen=True)
class Load:
    connections: int
    message_bytes: int = 64
    # In place of an echo, this many requests for /plaintext at once.
    http_pipeline: int = 0
    # Each exchange has a new connection.
    churn: bool = False
    tls: bool = False
    # In place of an echo, GET or SET and how many of them at once.
    redis: tuple[str, int] | None = None

    def stretch(self, burst_seconds: float) -> float:
        factor = max(1, self.connections / CONNECTIONS_FOR_A_PLAIN_BURST)
        return min(burst_seconds * factor, LONGEST_BURST_S)


@dataclass(frozen=True)
class Effort:
    """What was served in some time, and what it cost each side."""

    requests: int
    elapsed_ns: int
    server_cpu_ns: int
    client_cpu_ns: int
    client_busy: float  # The busiest client's share of its core.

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
class Burst(Effort):
    """Where there are several clients, each latency is the worst of theirs."""

    p50_ns: int
    p98_ns: int
    p99_ns: int
    p999_ns: int


@dataclass(frozen=True)
class Lane:
    server: Running
    clients: Sequence[Child]

    def burst(self, seconds: float, rate: float | None = None) -> Burst:
        """A closed loop, or with a rate an open one."""
        order = f"{seconds * 1000:.0f}"
        if rate is not None:
            order += f" {max(1, round(rate / len(self.clients)))}"
        with self.server.blamed_if_dead():
            cpu_before = self.server.total("cpu_ns")
            for client in self.clients:
                client.write_line(order)
            answers = [[int(word) for word in each.read_line().split()] for each in self.clients]
            server_cpu_ns = self.server.total("cpu_ns") - cpu_before
        requests, elapsed, cpu, *latencies = zip(*answers)
        busy = max(used / span for used, span in zip(cpu, elapsed))
        worst = [max(each) for each in latencies]
        return Burst(sum(requests), max(elapsed), server_cpu_ns, sum(cpu), busy, *worst)


@contextmanager
def connect(
    programs: Path, server: Running, load: Load, cpus: Sequence[int], may_spin: bool
) -> Iterator[Lane]:
    """Shares the load between a client on each CPU. Every connection has then had one exchange."""
    command = [
        program(programs, "burst-client"),
        "--to",
        server.address,
        "--port",
        str(server.port),
    ]
    command += ["--size", str(load.message_bytes)]
    command += ["--http-pipeline", str(load.http_pipeline)] if load.http_pipeline else []
    command += [f"--redis-{load.redis[0].lower()}s", str(load.redis[1])] if load.redis else []
    command += ["--churn"] * load.churn + ["--tls"] * load.tls + ["--spin"] * may_spin
    cpus = cpus[: load.connections]
    with ExitStack() as stack:
        clients = []
        with server.blamed_if_dead():
            for index, cpu in enumerate(cpus):
                share = ["--connections", str(len(range(index, load.connections, len(cpus))))]
                clients.append(stack.enter_context(start([*command, *share], cpus=[cpu])))
                clients[-1].read_line()
        yield Lane(server, clients)
