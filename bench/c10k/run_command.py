"""The `run` command: drives pinshard-echo with `pinshard load`, and sums up what it cost."""

from pathlib import Path

from . import display, load_tool, machine, readings
from .load_tool import LoadReport
from .processes import pinshard_echo, start_server

MESSAGE_BYTES = 64
PERCENTILES = {"p50": "p50", "p99": "p99", "p999": "p99.9", "max": "max"}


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
    with start_server(server_command) as (server, port):
        display.line(
            f"Echoing {MESSAGE_BYTES} bytes on {connections:,} connections for {seconds:g} s: "
            f"{placement}."
        )
        flags = ["--connections", str(connections), "--size", str(MESSAGE_BYTES)]
        flags += ["--cpus", machine.cpu_list(placement.client)]
        empty_bytes = readings.resident_bytes(server.pid)
        cpu_before = readings.cpu_ns(server.pid)
        target = f"tcp://127.0.0.1:{port}"
        report, peak_bytes = load_tool.drive(programs, server, target, seconds, flags)
        cpu_ns = readings.cpu_ns(server.pid) - cpu_before
    _print_summary(report, empty_bytes, peak_bytes, cpu_ns)
