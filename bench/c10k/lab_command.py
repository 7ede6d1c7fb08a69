"""The `lab` command: measures the stampede lab's bursts against their targets."""

import http.client
import itertools
import json
import os
import statistics
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import display, load_tool, machine, stats
from .failure import Failure
from .processes import ANSWER_TIMEOUT_S, Child, program, start_server
from .race import in_turns

TARGET_SPEED_UP = 1.8
TARGET_P95_US = 1000

CALLERS = 128
LARGEST_BURST = f"/cache-naive?concurrency={CALLERS}&cost=400"
HEALTH_CHECKS_PER_S = 997  # Prime, so that they do not keep step with the slices.


@dataclass(frozen=True)
class Options:
    programs: Path
    pairs: int
    latency_seconds: float


class Lab:
    def __init__(self, server: Child, port: int, connection: http.client.HTTPConnection):
        self.server, self.port, self._connection = server, port, connection
        self._cold_keys = itertools.count()

    def burst(self) -> float:
        """Gives the milliseconds that the lab itself measured."""
        self._connection.request("GET", f"{LARGEST_BURST}&key={next(self._cold_keys)}")
        report = json.load(self._connection.getresponse())
        if report.get("origin_computations") != CALLERS:
            raise Failure(f"the lab did not compute for every caller: {report}")
        return float(report["wall_ms"])

    def burst_until(self, enough: threading.Event, cpu: int) -> int:
        os.sched_setaffinity(0, [cpu])  # Of this thread alone.
        bursts = 0
        while not enough.is_set():
            self.burst()
            bursts += 1
        return bursts


@contextmanager
def _lab_on(options: Options, cpus: Sequence[int]) -> Iterator[Lab]:
    command = [program(options.programs, "pinshard-lab"), "--listen", "127.0.0.1:0"]
    with start_server([*command, "--cpus", machine.cpu_list(cpus)]) as (server, port):
        with closing(http.client.HTTPConnection("127.0.0.1", port, ANSWER_TIMEOUT_S)) as connection:
            yield Lab(server, port, connection)


def _report_speed_up(options: Options, cpus: Sequence[int]) -> None:
    display.heading(f"The largest naive burst, {CALLERS} callers at cost 400")

    @contextmanager
    def warm_up(its_cpus: Sequence[int]) -> Iterator[Lab]:
        with _lab_on(options, its_cpus) as lab:
            lab.burst()
            yield lab

    on_one, on_two = in_turns([cpus[:1], cpus], warm_up, Lab.burst, options.pairs, "bursts")
    display.row("on one shard", display.duration(statistics.median(on_one) * 1e6))
    display.row("on two", display.duration(statistics.median(on_two) * 1e6))
    gain = stats.median([one / two for one, two in zip(on_one, on_two, strict=True)])
    display.row("speed on two", display.interval(gain, 2), display.at_least(gain, TARGET_SPEED_UP))


def _report_latency(options: Options, cpus: Sequence[int]) -> None:
    display.heading(f"/health, {HEALTH_CHECKS_PER_S} a second, on one shard during such bursts")
    flags = ["--connections", "10", "--rate", str(HEALTH_CHECKS_PER_S), "--cpus", str(cpus[1])]
    enough = threading.Event()
    with _lab_on(options, cpus[:1]) as lab, ThreadPoolExecutor(1) as pool:
        bursts = pool.submit(lab.burst_until, enough, cpus[1])
        try:
            target = f"http://127.0.0.1:{lab.port}/health"
            seconds = options.latency_seconds
            report, _ = load_tool.drive(options.programs, lab.server, target, seconds, flags)
        finally:
            enough.set()
        display.row("bursts meanwhile", f"{bursts.result():,}")
    display.latency(report.latency_us, TARGET_P95_US)


def lab(options: Options) -> None:
    cpus = machine.two_cores()
    display.line(f"On CPUs {machine.cpu_list(cpus)}.")
    display.line(f"Medians of {options.pairs} alternating pairs; 95% intervals in brackets.")
    _report_speed_up(options, cpus)
    _report_latency(options, cpus)
