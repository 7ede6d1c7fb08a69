"""Runs `pinshard load` against a server, and reads its report."""

import json
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from . import readings
from ..failure import Failure, ReportedFailure
from .processes import Child, Command, program, start

SAMPLE_INTERVAL_S = 0.2
POLL_INTERVAL_S = 0.01

# How long the load tool may take, beyond the run itself, to connect and to close.
OVERTIME_S = 20


@dataclass(frozen=True)
class LoadReport:
    connections: int
    requests: int
    warm_up_requests: int
    rate: float
    errors: int
    latency_us: dict[str, float]
    connect_seconds: float
    seconds: float
    unanswered: int
    first_error: str | None
    # The rest are empty for an echo.
    reconnections: int
    resent: int
    statuses: dict[str, int]
    latency_us_by_status: dict[str, dict[str, float]]


def _parse_report(text: str) -> LoadReport:
    try:
        fields = json.loads(text)
        return LoadReport(
            connections=int(fields["connections"]),
            requests=int(fields["requests"]),
            warm_up_requests=int(fields["warm_up_requests"]),
            rate=float(fields["requests_per_second"]),
            errors=int(fields["errors"]),
            latency_us={key: float(fields["latency_us"][key]) for key in fields["latency_us"]},
            connect_seconds=float(fields["connect_seconds"]),
            seconds=float(fields["seconds"]),
            unanswered=int(fields["unanswered"]),
            first_error=fields["first_error"],
            reconnections=int(fields.get("reconnections", 0)),
            resent=int(fields.get("resent", 0)),
            statuses=fields.get("statuses", {}),
            latency_us_by_status=fields.get("latency_us_by_status", {}),
        )
    except (ValueError, KeyError, TypeError) as error:
        raise Failure(f"cannot read the report of pinshard load: {error!r}") from error


def _require_sound(report: LoadReport) -> LoadReport:
    if report.errors or not (report.requests and report.connections and report.rate):
        raise Failure(f"the load made {report.requests:,} requests, with {report.errors:,} errors")
    return report


def as_time(seconds: float) -> str:
    return f"{seconds * 1e6:.0f}us"


def command(programs: Path, target: str, seconds: float, flags: Sequence[str]) -> Command:
    duration = ["--duration", as_time(seconds)]
    return [program(programs, "pinshard"), "load", target, "--json", *duration, *flags]


def await_sending(load: Child, within_s: float) -> None:
    """Its progress line starts to count requests once every connection is open."""
    deadline = time.monotonic() + within_s
    while "requests checked" not in load.read_log():
        load.require_running(grace_s=POLL_INTERVAL_S)
        if time.monotonic() >= deadline:
            raise Failure(f"pinshard load did not begin to send within {within_s} s")


def _await_output(load: Child, within_s: float, meanwhile: Callable[[], object]) -> str:
    deadline = time.monotonic() + within_s
    while time.monotonic() < deadline:
        meanwhile()
        with suppress(subprocess.TimeoutExpired):
            return load.process.communicate(timeout=SAMPLE_INTERVAL_S)[0]
    raise Failure(f"pinshard load was still running after {within_s:.0f} s")


def await_report(
    load: Child, seconds: float, meanwhile: Callable[[], object] = lambda: None
) -> LoadReport:
    """For a load of `seconds` whose errors are a result, and do not end the benchmark."""
    output = _await_output(load, seconds + OVERTIME_S, meanwhile)
    if not output or load.process.returncode < 0:
        load.require_running()
    report = _parse_report(output)
    if not report.seconds and not report.unanswered:
        load.require_running()  # It never came to send.
    return report


def drive(
    programs: Path,
    server: Child,
    target: str,
    seconds: float,
    flags: Sequence[str],
    *,
    show_progress: bool = True,
    overtime_s: float = OVERTIME_S,
) -> tuple[LoadReport, int]:
    """Runs the load, and returns its report and the server's greatest resident size meanwhile."""
    sizes = []
    with start(command(programs, target, seconds, flags), show_stderr=show_progress) as load:
        output = _await_output(
            load, seconds + overtime_s, lambda: sizes.append(readings.resident_bytes(server.pid))
        )
        if load.process.returncode > 0 and show_progress:
            raise ReportedFailure
        if load.process.returncode != 0:
            load.require_running()
    return _require_sound(_parse_report(output)), max(sizes)
