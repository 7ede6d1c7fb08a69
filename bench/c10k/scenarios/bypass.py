"""Races the native stack over memif against the kernel's on loopback."""

import statistics
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from .. import options as option
from ..report import cells, journal
from ..rig import load_tool, machine, race, readings, stacks, stats
from ..rig.lane import SATURATED
from ..rig.load_tool import LoadReport
from ..rig.machine import Placement
from ..rig.processes import ANSWER_TIMEOUT_S, start
from ..rig.track import method
from .idle import SETTLE_S

Stack = Callable[[Path, Placement], AbstractContextManager[stacks.Link]]

STACKS: dict[str, Stack] = {
    "native, over memif": stacks.over_memif,
    "kernel, on loopback": stacks.over_loopback,
}
FEW_CONNECTIONS = 100

TARGET_RATIO = 10
TARGET_IDLE_SHARE = 0.05


@dataclass(frozen=True)
class Options(option.Common):
    connections: int = option.count("--connections", 1000, "connections in the larger race")
    pairs: int = option.count("--pairs", 20, "pairs of bursts in each race")
    burst_seconds: float = option.seconds("--burst-time", "500ms", "how long each burst is")
    idle_seconds: float = option.seconds("--idle-time", "3s", "how long to watch the idle server")


@dataclass(frozen=True)
class Run:
    load: LoadReport
    # For each request, with a share of opening and closing the connections.
    server_busy_ns: float


def _race(options: Options, placement: Placement, connections: int) -> list[list[Run]]:
    # A server lives for one burst, since an idle one that polls would slow its rival on that core.
    def nothing_to_start(stack: Stack) -> AbstractContextManager[Stack]:
        return nullcontext(stack)

    def burst(stack: Stack) -> Run:
        with stack(options.programs, placement) as link:
            seconds, busy_before = options.burst_seconds, link.server_busy_seconds()
            flags = [*link.load_flags(connections), "--warm-up", load_tool.as_time(seconds / 5)]
            report, _ = load_tool.drive(
                options.programs, link.server, link.target, seconds, flags, show_progress=False
            )
            busy_ns = (link.server_busy_seconds() - busy_before) * 1e9
        return Run(report, busy_ns / (report.requests + report.warm_up_requests))

    label = f"{connections:,} connections"
    return race.in_turns(list(STACKS.values()), nothing_to_start, burst, options.pairs, label)


def _report_race(options: Options, placement: Placement, connections: int) -> None:
    journal.heading(f"Echo of {stacks.MESSAGE_BYTES} bytes, {connections:,} connections")
    results = _race(options, placement, connections)
    for name, runs in zip(STACKS, results):
        reports = [each.load for each in runs]
        rate = statistics.median(each.rate for each in reports)
        latencies = (
            f"{key} {cells.duration(statistics.median(r.latency_us[key] for r in reports) * 1e3)}"
            for key in ("p50", "p99")
        )
        journal.row(name, cells.rate(rate, "requests a second"), f"latency {', '.join(latencies)}")
        busy_ns = statistics.median(each.server_busy_ns for each in runs)
        share = statistics.median(each.server_busy_ns * each.load.rate / 1e9 for each in runs)
        limit = "server" if share >= SATURATED else "client"
        remark = f"for each: {min(share, 1):.0%} of its time, so the {limit} is the limit"
        journal.row("  its server is busy", cells.duration(busy_ns), remark)
    pairs = zip(*results, strict=True)
    ratio = stats.median([ours.load.rate / kernels.load.rate for ours, kernels in pairs])
    journal.row("ratio of rates", cells.interval(ratio, 2), cells.at_least(ratio, TARGET_RATIO))


def _report_idle(options: Options, placement: Placement) -> None:
    journal.heading(f"The native stack at rest, with {options.connections:,} connections")
    journal.progress("watching the idle server")
    with stacks.over_memif(options.programs, placement) as link:
        # One request at the start, and the next long after the measurement.
        flags = [*link.load_flags(options.connections), "--rate", "0.001"]
        seconds = options.idle_seconds + ANSWER_TIMEOUT_S
        with start(load_tool.command(options.programs, link.target, seconds, flags)) as load:
            load_tool.await_sending(load, ANSWER_TIMEOUT_S)
            time.sleep(SETTLE_S)
            pid = link.server.pid
            cpu_before, switches_before = readings.cpu_ns(pid), readings.context_switches(pid)
            began_ns = time.monotonic_ns()
            time.sleep(options.idle_seconds)
            cpu_ns = readings.cpu_ns(pid) - cpu_before
            wake_ups = readings.context_switches(pid) - switches_before
            elapsed_ns = time.monotonic_ns() - began_ns
            load.require_running()
    share = cpu_ns / elapsed_ns
    verdict = cells.Verdict(f"at most {TARGET_IDLE_SHARE:.0%}", share <= TARGET_IDLE_SHARE)
    journal.row("server CPU", f"{share:.1%} of a core", verdict)
    journal.row("wake-ups", f"{wake_ups / elapsed_ns * 1e9:,.0f} a second")


def run(options: Options) -> None:
    machine.require_open_files(options.connections)
    placement = machine.one_core_each()
    journal.line(f"pinshard-echo and pinshard load, one shard each: {placement}.")
    journal.line(method(options.pairs, options.burst_seconds))
    journal.line("The load tool takes its whole core, so its time for each is the rate's inverse.")
    for connections in sorted({min(FEW_CONNECTIONS, options.connections), options.connections}):
        _report_race(options, placement, connections)
    _report_idle(options, placement)
