"""Keeps peers of every kind on two servers for a long time, and looks for wrong bytes and leaks.

A restart would hide a leak, so only one of them is restarted, and the other is watched for growth.
"""

import asyncio
import dataclasses
import random
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass

from .. import options as option
from ..failure import Failure
from ..report import cells, journal
from ..report.record import Axis, Plot, Row, Series
from ..rig import machine, readings
from ..soak import event_loop, flatness, kinds
from ..soak.crowd import MOST_VISITORS, Crowd
from ..soak.event_loop import together
from ..soak.subject import Holdings, Subject, start_subject

LONGEST = "72h"
MOST_CONNECTIONS = 40_000  # One source address has about 28,000 ports for each of two protocols.
RESTARTED_SHARE = 0.1
STEADY_ROUND_S = 20
# Several turns fit between two restarts, and each wait has the second of silence that ends a drain.
RESTARTED_ROUND_S = 3
SAMPLES = 1200
LEAST_SAMPLE_INTERVAL_S = 0.05
POLL_INTERVAL_S = 0.2


@dataclass(frozen=True)
class Options(option.Common):
    seconds: float = option.seconds("--duration", "20min", "how long to go on", LONGEST)
    connections: int = option.count(
        "--connections", 10_000, "kept open on the steady server", MOST_CONNECTIONS
    )
    restart_seconds: float = option.seconds(
        "--restart-interval", "15s", "the mean time between the other server's restarts"
    )
    warm_up_seconds: float = option.seconds(
        "--warm-up", "2min", "growth is judged after this, in a run that is twice as long", LONGEST
    )
    allowed_growth_mib: int = option.count("--allowed-growth", 1, "MiB that still count as flat")
    patience_seconds: float = option.seconds("--patience", "30s", "the most time for one visit")
    release_seconds: float = option.seconds(
        "--release-time", "30s", "how long a server gets to give back what its clients held"
    )
    overtime_seconds: float = option.seconds(
        "--overtime", "30s", "how much longer to go on while some kind has not happened"
    )
    seed: int = option.count("--seed", 1, "for the peers' choices")

    @property
    def restarted_connections(self) -> int:
        return max(2, int(self.connections * RESTARTED_SHARE))


class Soak:
    def __init__(self, options: Options, steady: Subject, restarted: Subject):
        self._options = options
        self._steady, self._restarted = (
            Crowd(subject, kept, round_s, options.seed, options.patience_seconds)
            for subject, kept, round_s in (
                (steady, options.connections, STEADY_ROUND_S),
                (restarted, options.restarted_connections, RESTARTED_ROUND_S),
            )
        )
        self._crowds = self._steady, self._restarted
        self.memory: list[tuple[float, float]] = []
        self.descriptors: list[tuple[float, float]] = []

    def _show_progress(self, elapsed_s: float) -> None:
        seen = self._steady.subject.seen + self._restarted.subject.seen
        journal.progress(
            f"{elapsed_s:,.0f} of {self._options.seconds:,.0f} s: {seen['connections']:,} "
            f"connections, {seen['restarts']:,} restarts, {seen['bytes'] // cells.MIB:,} MiB "
            f"checked, {cells.size(self.memory[-1][1])} resident"
        )

    async def _watch(self) -> None:
        steady, seconds = self._steady.subject, self._options.seconds
        began = time.monotonic()
        while (elapsed_s := time.monotonic() - began) < seconds:
            self.memory.append((elapsed_s, readings.resident_bytes(steady.lineage.pid)))
            self.descriptors.append((elapsed_s, readings.descriptors(steady.lineage.pid)))
            self._show_progress(elapsed_s)
            await asyncio.sleep(max(seconds / SAMPLES, LEAST_SAMPLE_INTERVAL_S))
        deadline = time.monotonic() + self._options.overtime_seconds
        while kinds.missing(steady, kinds.ON_ANY_SERVER) and time.monotonic() < deadline:
            await asyncio.sleep(POLL_INTERVAL_S)
            await steady.read_counters()
        for crowd in self._crowds:
            crowd.stop()

    async def _restart(self) -> None:
        chance, mean_s = random.Random(self._options.seed), self._options.restart_seconds
        await asyncio.sleep(min(mean_s, self._options.seconds / 3))
        while True:
            began = time.monotonic()
            await self._restarted.subject.restart()
            due = began + chance.uniform(0.5, 1.5) * mean_s
            if not await self._restarted.pause(due - time.monotonic()):
                return

    async def run(self) -> None:
        with closing(self._steady), closing(self._restarted):
            journal.progress("opening the connections")
            await together(*(crowd.call_the_roll() for crowd in self._crowds))
            await together(self._watch(), self._restart(), *(crowd.run() for crowd in self._crowds))
            await together(*(crowd.dismiss() for crowd in self._crowds))
        for crowd in self._crowds:
            await crowd.subject.read_counters()


def _report_counts(steady: Subject, restarted: Subject) -> None:
    journal.heading("What happened")
    counts = steady.counts, restarted.counts
    keys = kinds.TOTALS | kinds.ON_ANY_SERVER | kinds.OF_RESTARTS | kinds.OPTIONAL
    rows = [Row(label, [cells.number(each[key]) for each in counts]) for label, key in keys.items()]
    journal.table(["", "steady", "restarted"], rows)


def _plot(soak: Soak) -> None:
    in_mib = [(seconds, count / cells.MIB) for seconds, count in soak.memory]
    for name, unit, points in (
        ("memory", "MiB", in_mib),
        ("descriptors", "open", soak.descriptors),
    ):
        title, curve = f"The steady server's {name}", Series("pinshard", points, dots=False)
        journal.plot(Plot(f"soak-{name}", title, Axis("seconds"), Axis(unit), [curve]))


def _judge_kinds(steady: Subject, restarted: Subject) -> None:
    missing = kinds.missing(steady, kinds.ON_ANY_SERVER)
    missing += kinds.missing(restarted, kinds.OF_RESTARTS)
    journal.row("kinds left out", cells.number(len(missing)), cells.Verdict("none", not missing))
    for label in missing:
        journal.failed(f"there were no {label}")


def _judge_growth(options: Options, soak: Soak) -> None:
    journal.heading("The steady server after the warm-up")
    for name, samples, allowed, unit in (
        ("memory", soak.memory, options.allowed_growth_mib * cells.MIB, "bytes"),
        ("descriptors", soak.descriptors, MOST_VISITORS, ""),
    ):
        found = flatness.trend(samples, options.warm_up_seconds)
        if not found or options.seconds < 2 * options.warm_up_seconds:
            journal.row(name, "not judged", "the run is too short for its --warm-up")
            continue
        change = f"{found.early:,.0f} to {found.late:,.0f} {unit}".rstrip()
        is_flat = found.growth <= allowed
        verdict = cells.Verdict(f"growth of at most {allowed:,}", is_flat)
        journal.row(name, cells.Figure(change, found.growth, unit), verdict)
        if not is_flat:
            journal.failed(f"the steady server's {name} grew after the warm-up, from {change}")


def _judge_holdings(subject: Subject, before: Holdings, within_s: float) -> None:
    def excess(now: Holdings) -> list[str]:
        return [key for key, count in vars(now).items() if count > vars(before)[key]]

    journal.progress(f"waiting for {subject.name} to let go")
    deadline = time.monotonic() + within_s
    while excess(after := subject.holdings()) and time.monotonic() < deadline:
        time.sleep(POLL_INTERVAL_S)
    journal.heading(f"What {subject.name} holds once its clients have gone")
    for key, count in dataclasses.asdict(after).items():
        name, usual = key.replace("_", " "), vars(before)[key]
        verdict = cells.Verdict(f"{usual:,}, as at the start", count <= usual)
        journal.row(name, cells.number(count), verdict)
        if not verdict.met:
            journal.failed(
                f"{subject.name} is left with {count:,} {name}, and began with {usual:,}"
            )


def _judge_log(subject: Subject) -> None:
    if complaints := subject.complaints():
        more = f" and {len(complaints) - 1:,} more such lines" if complaints[1:] else ""
        journal.failed(f"{subject.name} logged {complaints[0]!r}{more}")


def run(options: Options) -> None:
    machine.require_open_files(options.connections + options.restarted_connections)
    machine.raise_open_files()
    with ExitStack() as stack:
        subjects = steady, restarted = [
            stack.enter_context(start_subject(f"the {name} server", options.programs))
            for name in ("steady", "restarted")
        ]
        baselines = [each.holdings() for each in subjects]
        journal.line(
            f"For {options.seconds:,g} s on loopback, with seed {options.seed}. The steady server "
            f"keeps {options.connections:,} connections, and the restarted one "
            f"{options.restarted_connections:,}. Each has two shards on {steady.backend}."
        )
        soak = Soak(options, steady, restarted)
        try:
            event_loop.run(soak.run())
        except Failure:
            for subject in subjects:
                _judge_log(subject)
            raise
        finally:
            _report_counts(steady, restarted)
            if soak.memory:
                journal.samples({"resident_bytes": soak.memory, "descriptors": soak.descriptors})
                _plot(soak)
        _judge_kinds(steady, restarted)
        _judge_growth(options, soak)
        for subject, baseline in zip(subjects, baselines):
            _judge_holdings(subject, baseline, options.release_seconds)
            _judge_log(subject)
