"""The `http` command: measures pinshard-echo's HTTP server against nginx and its targets."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import costs, display, machine, nginx, race, race_report
from .processes import Command, pinshard_echo
from .race import Contender, Load

RACE_CONNECTIONS = 256
PIPELINE = 16

TARGET_RATIO = 1.1
TARGET_CONNECTION_BYTES = display.KIB


@dataclass(frozen=True)
class Options:
    programs: Path
    connections: int
    pairs: int


def _report_races(options: Options, ours: Command, placement: machine.Placement) -> None:
    program = nginx.find()
    if program is None:
        display.heading("Skipped the races, because nginx is missing: apt-get install nginx-light")
        return
    contenders = [
        Contender.running("pinshard-echo", ours),
        Contender("nginx", partial(nginx.serve, program, placement.server[0])),
    ]
    title = f"GET /plaintext, {RACE_CONNECTIONS} connections"
    load = partial(Load, options.programs, placement.client[0], RACE_CONNECTIONS)

    display.line(race_report.method(options.pairs))
    display.heading(title)
    bursts = race.race(contenders, load(http_pipeline=1), options.pairs)
    race_report.show(contenders, bursts, lambda ratio: display.at_least(ratio, TARGET_RATIO))

    display.heading(f"{title}, pipelined by {PIPELINE}")
    bursts = race.race(contenders, load(http_pipeline=PIPELINE), options.pairs)
    race_report.show(contenders, bursts, lambda ratio: "no target")


def _report_idle(ours: Command, load: Load) -> None:
    display.heading(f"At rest, {load.connections:,} keep-alive connections, after a request each")
    cost = costs.idle_cost(ours, load, seconds=0)
    each_bytes = (cost.resident_bytes - cost.empty_bytes) / load.connections
    target = f"at most {display.size(TARGET_CONNECTION_BYTES)}"
    verdict = display.verdict(target, each_bytes <= TARGET_CONNECTION_BYTES)
    display.row("memory a connection", display.size(each_bytes), verdict)
    display.row("memory in all", display.size(cost.resident_bytes))


def http(options: Options) -> None:
    machine.require_open_files(max(options.connections, RACE_CONNECTIONS))
    placement = machine.split_cores(machine.allowed_cores()).one_each()
    ours = pinshard_echo(options.programs, 1, placement.server, "--mode", "http")

    display.line(f"One shard on loopback: {placement}.")
    _report_races(options, ours, placement)
    idle = Load(options.programs, placement.client[0], options.connections, http_pipeline=1)
    _report_idle(ours, idle)
