"""Prints results to standard output, and a progress line to a terminal."""

import math
import sys

from .stats import Estimate

KIB = 1024
MIB = 1024 * KIB


def progress(text: str) -> None:
    """Replaces the progress line. An empty text clears it."""
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


def line(text: str = "") -> None:
    progress("")
    print(text, flush=True)


def heading(text: str) -> None:
    line(f"\n{text}")


def row(label: str, value: str, remark: str = "") -> None:
    line(f"  {label:<20} {value:<30} {remark}".rstrip())


def duration(nanoseconds: float) -> str:
    for unit, scale in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if nanoseconds >= scale:
            value = nanoseconds / scale
            return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"
    return f"{nanoseconds:.0f} ns"


def size(count: float) -> str:
    return f"{count / MIB:.1f} MiB" if count >= MIB else f"{count:,.0f} bytes"


def verdict(target: str, met: bool, certain: bool = True) -> str:
    return f"target {target}: {'met' if met else 'missed'}{'' if certain else ', within the error'}"


def latency(percentiles_us: dict[str, float], most_p95_us: int) -> None:
    for key in ("p50", "p95", "p99"):
        met = percentiles_us[key] <= most_p95_us
        remark = verdict(f"at most {most_p95_us:,} µs", met) if key == "p95" else ""
        row(key, duration(percentiles_us[key] * 1e3), remark)


def interval(estimate: Estimate, digits: int, unit: str = "") -> str:
    value = f"{estimate.value:,.{digits}f}{unit}"
    if math.isinf(estimate.high):
        return f"{value} (too few pairs to bound)"
    return f"{value} ({estimate.low:,.{digits}f} to {estimate.high:,.{digits}f})"


def at_least(estimate: Estimate, target: float) -> str:
    return verdict(f"at least {target}", estimate.value >= target, not estimate.spans(target))


def at_most(estimate: Estimate, target: float, unit: str = "") -> str:
    return verdict(f"at most {target}{unit}", estimate.value <= target, not estimate.spans(target))
