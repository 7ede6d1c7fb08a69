"""Debian's Redis as a rival, the keys that both servers are given, and Redis's own client."""

import csv
from collections.abc import Sequence

from ..failure import Failure
from . import tls
from .host import Running
from .lane import Effort
from .servers import ADDRESS, PORT, Role, Server

# The burst client has the same keys, each with its name for a value.
KEYS = 100_000
KEY_BYTES = 16

_CONFIGURATION = f"""
bind {ADDRESS}
port {PORT}
save ""
appendonly no
latency-tracking no
"""

SERVER = Server(
    "Redis", Role.FRAMEWORK, ("redis-server", "redis.conf"), files=(("redis.conf", _CONFIGURATION),)
)


def fill(server: Running) -> None:
    at_once, done = 1000, b"+OK\r\n"
    with server.blamed_if_dead(), tls.dial(server) as link, link.makefile("rb") as replies:
        for first in range(0, KEYS, at_once):
            words = (b"$16\r\nkey:%012d\r\n" % number for number in range(first, first + at_once))
            link.sendall(b"".join(b"*3\r\n$3\r\nSET\r\n" + word * 2 for word in words))
            if replies.read(len(done) * at_once) != done * at_once:
                raise Failure("the server did not store its keys")


def benchmark(
    server: Running, verb: str, connections: int, pipeline: int, requests: int, cpu: Sequence[int]
) -> Effort:
    """The CPU times include starting the client and opening its connections."""
    flags = {"-h": server.address, "-p": server.port, "-t": verb, "-c": connections, "-P": pipeline}
    flags |= {"-n": requests, "-r": KEYS, "-d": KEY_BYTES}
    command = ["redis-benchmark", "--csv", *(str(word) for pair in flags.items() for word in pair)]
    with server.blamed_if_dead():
        output, server_ns, own_ns = server.drive_with(command, cpu)
    rates = [float(row[1]) for row in csv.reader(output.splitlines()) if row[:1] == [verb]]
    if not rates or not (elapsed_ns := round(requests / rates[0] * 1e9)):
        raise Failure("redis-benchmark gave no rate: give it more --requests")
    return Effort(requests, elapsed_ns, server_ns, own_ns, own_ns / elapsed_ns)
