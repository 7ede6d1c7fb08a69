"""Measures what one server costs: user-space time under load, and memory and CPU at rest."""

import math
import time
from dataclasses import dataclass

from . import readings, stats
from .display import progress
from .processes import Command, start_server
from .race import BURST_MS, Contender, Load, connect, open_lane

# Long enough for a server to stop spinning after its last request.
SETTLE_S = 0.5


@dataclass(frozen=True)
class IdleCost:
    empty_bytes: int
    resident_bytes: int
    cpu_ns: int
    wake_ups: int


def user_ns_per_request(contender: Contender, load: Load, seconds: float) -> stats.Estimate:
    """The interval is the error of sampling, at each tick, whether the server is in user space."""
    count = math.ceil(seconds * 1000 / BURST_MS)
    with open_lane(contender, load) as lane:
        user_before = readings.user_ns(lane.server.pid)
        bursts = []
        for done in range(count):
            progress(f"user-space time of {contender.name}: {done / count:.0%}")
            bursts.append(lane.burst())
        user_ns = readings.user_ns(lane.server.pid) - user_before
    cpu_ns = sum(burst.server_cpu_ns for burst in bursts)
    requests = sum(burst.requests for burst in bursts)
    share = stats.proportion(min(1.0, user_ns / cpu_ns), trials=cpu_ns / readings.tick_ns())
    return share.scaled(cpu_ns / requests)


def idle_cost(command: Command, load: Load, seconds: float) -> IdleCost:
    progress(f"holding {load.connections:,} idle connections")
    with start_server(command) as (server, port):
        time.sleep(SETTLE_S)
        empty_bytes = readings.resident_bytes(server.pid)
        with connect(port, load):
            time.sleep(SETTLE_S)
            cpu_before = readings.cpu_ns(server.pid)
            switches_before = readings.context_switches(server.pid)
            time.sleep(seconds)
            return IdleCost(
                empty_bytes,
                resident_bytes=readings.resident_bytes(server.pid),
                cpu_ns=readings.cpu_ns(server.pid) - cpu_before,
                wake_ups=readings.context_switches(server.pid) - switches_before,
            )
