"""The `lab` command: measures the stampede lab's bursts against their targets."""

import http.client
import itertools
import json
import os
import statistics
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import display, load_tool, machine, stats
from .failure import Failure
from .processes import ANSWER_TIMEOUT_S, Child, program, start_server
from .race import PAIRS_PER_HEAT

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
    on_one: list[float] = []
    on_two: list[float] = []
    for first in range(0, options.pairs, PAIRS_PER_HEAT):
        with ExitStack() as stack:
            labs = [stack.enter_context(_lab_on(options, cpus[:count])) for count in (1, 2)]
            turns = list(zip(labs, (on_one, on_two)))
            for lab in labs:
                lab.burst()  # To warm up.
            for pair in range(first, min(first + PAIRS_PER_HEAT, options.pairs)):
                display.progress(f"pair {pair + 1} of {options.pairs}")
                for lab, times in reversed(turns) if pair % 2 else turns:
                    times.append(lab.burst())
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
