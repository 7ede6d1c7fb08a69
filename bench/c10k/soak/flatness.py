"""Says how much a reading has grown since the warm-up."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

# Each is the seconds since the start, and the reading.
Samples = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Trend:
    early: float
    late: float

    @property
    def growth(self) -> float:
        return self.late - self.early


def trend(samples: Samples, warm_up_s: float) -> Trend | None:
    """The medians of the first and the last quarter after the warm-up, which no burst can move."""
    settled = [reading for seconds, reading in samples if seconds >= warm_up_s]
    if not (quarter := len(settled) // 4):
        return None
    return Trend(statistics.median(settled[:quarter]), statistics.median(settled[-quarter:]))
