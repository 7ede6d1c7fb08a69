"""Restarts the HTTP server under load, and counts what clients lose."""

import time
from contextlib import ExitStack
from dataclasses import dataclass

from .. import options as option
from ..report import cells, journal
from ..rig import load_tool, machine
from ..rig.lineage import Lineage, start_lineage
from ..rig.load_tool import LoadReport
from ..rig.processes import START_TIMEOUT_S, Child, pinshard_echo, start

CONNECTIONS = 50
# Each with its share of the rate, and its flags.
LOADS: dict[str, tuple[float, list[str]]] = {
    "Kept-alive connections": (0.8, []),
    "A new connection for each request": (0.2, ["--header", "Connection: close"]),
}
# A load first says that it is sending after a second. The rest is for restarts that run late.
SPARE_S = 3


@dataclass(frozen=True)
class Options(option.Common):
    restarts: int = option.count("--restarts", 20, "times to restart the server")
    interval_seconds: float = option.seconds("--interval", "500ms", "the time from one to the next")
    rate: int = option.count("--rate", 10_000, "requests a second, a fifth on new connections")


def _restart_under(loads: list[Child], servers: Lineage, options: Options) -> int:
    """Returns how many of the restarts were over while every load still ran."""
    began = time.monotonic()
    for done in range(options.restarts):
        journal.progress(f"restart {done + 1} of {options.restarts}")
        time.sleep(max(0, began + done * options.interval_seconds - time.monotonic()))
        servers.restart()
        if any(load.process.poll() is not None for load in loads):
            return done
    return options.restarts


def _show(report: LoadReport) -> None:
    def row(label: str, count: int, unit: str) -> None:
        journal.row(label, f"{count:,} {unit}", cells.Verdict("none", count == 0))

    wrong = report.requests - report.statuses.get("200", 0)
    opened = report.connections + report.reconnections
    journal.row("requests", f"{report.requests:,} on {opened:,} connections")
    row("refused or broken", report.errors - wrong, "connections")
    # The tool sends these again, which a client that does not retry would not survive.
    row("reset or closed on", report.resent, "requests")
    row("failed", wrong + report.unanswered, "requests")
    if report.first_error:
        journal.row("first error", report.first_error)
    worst, p99 = (cells.duration(report.latency_us[key] * 1e3) for key in ("max", "p99"))
    journal.row("worst latency", f"{worst}, and p99 {p99}")


def run(options: Options) -> None:
    placement = machine.one_core_each()
    journal.line(f"One shard on loopback: {placement}.")
    seconds = options.restarts * options.interval_seconds + SPARE_S
    server = pinshard_echo(options.programs, 1, placement.server, "--mode", "http")
    # The two loads share a core, where one that polled would hold up the other.
    common = ["--cpus", machine.cpu_list(placement.client), "--spin", "0"]
    common += ["--connections", str(CONNECTIONS), "--expect-status", "200"]

    with start_lineage(server) as servers, ExitStack() as stack:
        target = f"http://127.0.0.1:{servers.port}/plaintext"
        loads = []
        for share, own in LOADS.values():
            flags = [*common, *own, "--rate", f"{options.rate * share:.3f}"]
            command = load_tool.command(options.programs, target, seconds, flags)
            loads.append(stack.enter_context(start(command)))
        for load in loads:
            load_tool.await_sending(load, START_TIMEOUT_S)
        done = _restart_under(loads, servers, options)
        reports = [load_tool.await_report(load, seconds) for load in loads]

    journal.heading(
        f"SIGUSR2 every {options.interval_seconds:g} s, {options.rate:,} requests a second"
    )
    verdict = cells.Verdict(str(options.restarts), done == options.restarts)
    journal.row("restarts under load", str(done), verdict)
    for title, report in zip(LOADS, reports):
        journal.heading(title)
        _show(report)
