"""Races the key-value example against Redis, with our client and then with redis-benchmark."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from .. import options as option
from ..report import journal
from ..rig import race, redis, servers
from ..rig.host import Running
from ..rig.lane import DEEPEST_PIPELINE, Effort, Lane, Load
from ..rig.servers import Server
from ..rig.track import DuelOptions, Track, TrackOptions, method, open_track
from . import standings

VERBS = ("GET", "SET")
JUDGED_PIPELINE = 16
TARGETS = {"Redis": 1.2}


@dataclass(frozen=True)
class Options(DuelOptions):
    connections: int = option.count("--connections", 50, "connections")
    pipeline: int = option.count(
        "--pipeline", JUDGED_PIPELINE, "commands sent at once", most=DEEPEST_PIPELINE
    )
    requests: int = option.count("--requests", 100_000, "commands in a run of redis-benchmark")


def show(outcome: race.Outcome[Server, Effort], pipeline: int) -> None:
    standings.show_rates(outcome)
    if pipeline == JUDGED_PIPELINE:
        standings.judge_rates(outcome, TARGETS)


def _race(
    options: Options, track: Track, ours: Server, rivals: Sequence[Server], verb: str
) -> None:
    load = Load(options.connections, redis=(verb, options.pipeline))
    title = f"{verb}, {standings.connections(load.connections)}, pipelined by {options.pipeline}"

    @contextmanager
    def filled(server: Server) -> Iterator[Running]:
        with track.serve(server) as running:
            redis.fill(running)
            yield running

    @contextmanager
    def warm_up(server: Server) -> Iterator[Lane]:
        with filled(server) as running, track.connect(running, load) as lane:
            burst(lane)
            yield lane

    def burst(lane: Lane) -> Effort:
        return lane.burst(options.burst_seconds)

    def benchmark(server: Running) -> Effort:
        cpu = track.placement().client[:1]
        return redis.benchmark(
            server, verb, load.connections, options.pipeline, options.requests, cpu
        )

    journal.heading(title)
    show(race.against_each(ours, rivals, warm_up, burst, options.pairs, verb), options.pipeline)
    journal.heading(f"{title}, from redis-benchmark")
    if shutil.which("redis-benchmark"):
        outcome = race.against_each(ours, rivals, filled, benchmark, options.pairs, verb)
        show(outcome, options.pipeline)
    else:
        journal.line("Skipped, because redis-benchmark is not installed.")


def run(options: Options) -> None:
    with open_track(TrackOptions(options.programs)) as track:
        track.require_open_files(options.connections)
        journal.line(f"{track.where()} {method(options.pairs, options.burst_seconds)}")
        journal.line(
            f"Each server holds {redis.KEYS:,} keys, with values of {redis.KEY_BYTES} bytes."
        )
        journal.line(standings.LEGEND)
        ours, *rivals = filter(track.has, [servers.example("kv"), redis.SERVER])
        for verb in VERBS:
            _race(options, track, ours, rivals, verb)
