"""Measures what idle connections cost each server: memory, CPU time and wake-ups."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from .. import options as option
from ..failure import Failure
from ..report import cells, journal
from ..report.record import Axis, Plot, Row, Series
from ..rig.host import Running
from ..rig.lane import Load
from ..rig.servers import Role, Server
from ..rig.track import Track, TrackOptions, open_track
from . import standings

# Long enough for a server to stop spinning after its last request.
SETTLE_S = 0.3

TARGET_CONNECTION_BYTES = {"tcp": 512, "http": cells.KIB}


@dataclass(frozen=True)
class Options(TrackOptions):
    connections: int = option.count("--connections", 10_000, "connections to hold")
    seconds: float = option.seconds("--idle-time", "3s", "how long to watch each server")


@dataclass(frozen=True)
class Cost:
    bytes_each: float
    resident_bytes: int
    cpu_ns: int
    wake_ups: int


def measure(
    track: Track,
    server: Server,
    hold: Callable[[Running], AbstractContextManager[object]],
    connections: int,
    seconds: float,
) -> Cost:
    journal.progress(f"{server.name} holds {standings.connections(connections)}")
    with track.serve(server.with_flags(*server.frugal_flags)) as running:
        time.sleep(SETTLE_S)
        empty_bytes = running.total("resident_bytes")
        with hold(running):
            time.sleep(SETTLE_S)
            cpu_before, woken_before = running.total("cpu_ns"), running.total("context_switches")
            time.sleep(seconds)
            resident_bytes = running.total("resident_bytes")
            return Cost(
                (resident_bytes - empty_bytes) / connections,
                resident_bytes,
                cpu_ns=running.total("cpu_ns") - cpu_before,
                wake_ups=max(0, running.total("context_switches") - woken_before),
            )


def _row(name: str, cost: Cost) -> Row:
    memory = cells.size(cost.bytes_each), cells.size(cost.resident_bytes)
    return Row(name, [*memory, cells.duration(cost.cpu_ns), cells.number(cost.wake_ups)])


def show(costs: dict[str, Cost], seconds: float) -> None:
    columns = ["", "memory for each", "in all", f"CPU in {seconds:g} s", "wake-ups"]
    journal.table(columns, [_row(name, cost) for name, cost in costs.items()])


def judge_memory(cost: Cost, target: int) -> None:
    verdict = cells.Verdict(f"at most {cells.size(target)}", cost.bytes_each <= target)
    journal.row("memory for each", cells.size(cost.bytes_each), verdict)


def _report(options: Options, track: Track, mode: str) -> None:
    title = f"Idle {mode.upper()} connections"
    journal.heading(f"{title}, {options.connections:,} of them")
    load = Load(options.connections, http_pipeline=int(mode == "http"))

    def cost_to(server: Server) -> Cost:
        return measure(
            track, server, lambda it: track.connect(it, load), load.connections, options.seconds
        )

    us = track.pinshard(mode)
    ours = cost_to(us)
    costs = {us: ours}
    for rival in track.rivals(mode):
        try:
            costs[rival] = cost_to(rival)
        except (Failure, OSError) as failure:
            journal.failed(f"{title}: {rival.name} failed: {failure}")
    show({server.name: cost for server, cost in costs.items()}, options.seconds)

    judge_memory(ours, TARGET_CONNECTION_BYTES[mode])
    journal.row("wake-ups", cells.number(ours.wake_ups), cells.Verdict("none", not ours.wake_ups))
    bars = [
        Series(server.name, [(0, max(0, cost.bytes_each))])
        for server, cost in costs.items()
        if server.role is not Role.YARDSTICK
    ]
    journal.plot(Plot(f"idle-{mode}", title, None, Axis("resident bytes for each"), bars))


def run(options: Options) -> None:
    with open_track(options) as track:
        track.require_open_files(options.connections)
        journal.line(f"{track.where()} Each connection has had one request.")
        journal.line(
            "Memory for each is the growth of the resident size. It leaves out what the kernel "
            "keeps: sockets, epoll's and io_uring's entries, and each thread's own stack."
        )
        for mode in TARGET_CONNECTION_BYTES:
            _report(options, track, mode)
