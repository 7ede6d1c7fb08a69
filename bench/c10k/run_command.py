"""The `run` command: drives pinshard-echo with `pinshard load`, and sums up what it cost."""

import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from . import display, machine, readings
from .failure import Failure, ReportedFailure
from .processes import Child, Command, pinshard_echo, program, start, start_server

MESSAGE_BYTES = 64
PERCENTILES = {"p50": "p50", "p99": "p99", "p999": "p99.9", "max": "max"}
SAMPLE_INTERVAL_S = 0.2

# How long the load tool may take, beyond the run itself, to connect and to close.
OVERTIME_S = 20


@dataclass(frozen=True)
class LoadReport:
    connections: int
    requests: int
    rate: float
    errors: int
    latency_us: dict[str, float]


def _parse_report(text: str) -> LoadReport:
    try:
        fields = json.loads(text)
        report = LoadReport(
            connections=int(fields["connections"]),
            requests=int(fields["requests"]),
            rate=float(fields["requests_per_second"]),
            errors=int(fields["errors"]),
            latency_us={key: float(fields["latency_us"][key]) for key in PERCENTILES},
        )
    except (ValueError, KeyError, TypeError) as error:
        raise Failure(f"cannot read the report of pinshard load: {error!r}") from error
    if report.errors or not (report.requests and report.connections and report.rate):
        raise Failure(f"the load made {report.requests:,} requests, with {report.errors:,} errors")
    return report


def _drive(server: Child, command: Command, seconds: float) -> tuple[LoadReport, int]:
    """Runs the load, and returns its report and the server's greatest resident size meanwhile."""
    deadline = time.monotonic() + seconds + OVERTIME_S
    peak_bytes = 0
    with start(command, show_stderr=True) as load:
        while time.monotonic() < deadline:
            peak_bytes = max(peak_bytes, readings.resident_bytes(server.pid))
            try:
                output, _ = load.process.communicate(timeout=SAMPLE_INTERVAL_S)
            except subprocess.TimeoutExpired:
                continue
            if load.process.returncode > 0:
                raise ReportedFailure
            if load.process.returncode < 0:
                load.require_running()
            return _parse_report(output), peak_bytes
    raise Failure(f"pinshard load was still running {OVERTIME_S} s after it should have ended")


def _print_summary(report: LoadReport, empty_bytes: int, peak_bytes: int, cpu_ns: int) -> None:
    latencies = (
        f"{label} {display.duration(report.latency_us[key] * 1e3)}"
        for key, label in PERCENTILES.items()
    )
    memory_each = display.size(max(0, peak_bytes - empty_bytes) / report.connections)
    request_ns = cpu_ns / report.requests
    connection_ns = request_ns * report.rate / report.connections
    display.line()
    display.row("connections", f"{report.connections:,}")
    display.row("requests", f"{report.requests:,}, every byte checked, no errors")
    display.row("requests per second", f"{report.rate:,.0f}")
    display.row("latency", ", ".join(latencies))
    display.row("server memory", f"{memory_each} per connection, {display.size(peak_bytes)} in all")
    display.row(
        "server CPU",
        f"{display.duration(request_ns)} per request, "
        f"{display.duration(connection_ns)} per connection each second",
    )
    display.line()
    display.line("Each connection always has a request in flight, so latency is mostly queueing.")
    display.line("CPU includes the kernel's TCP work; memory leaves out the kernel's sockets.")


def run(programs: Path, connections: int, seconds: float) -> None:
    machine.require_open_files(connections)
    placement = machine.split_cores(machine.allowed_cores())
    server_command = pinshard_echo(programs, len(placement.server), placement.server)
    load_tool = program(programs, "pinshard")
    with start_server(server_command) as (server, port):
        display.line(
            f"Echoing {MESSAGE_BYTES} bytes on {connections:,} connections for {seconds:g} s: "
            f"{placement}."
        )
        command = [load_tool, "load", f"tcp://127.0.0.1:{port}", "--connections", str(connections)]
        command += ["--duration", f"{seconds * 1000:.0f}ms", "--size", str(MESSAGE_BYTES)]
        command += ["--cpus", machine.cpu_list(placement.client), "--json"]
        empty_bytes = readings.resident_bytes(server.pid)
        cpu_before = readings.cpu_ns(server.pid)
        report, peak_bytes = _drive(server, command, seconds)
        cpu_ns = readings.cpu_ns(server.pid) - cpu_before
    _print_summary(report, empty_bytes, peak_bytes, cpu_ns)
