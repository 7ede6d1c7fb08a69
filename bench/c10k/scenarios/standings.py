"""Shows how a race came out, and holds that to targets."""

import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import TypeVar

from ..report import cells, journal
from ..report.cells import Cell
from ..report.record import Row, Series
from ..rig.lane import SATURATED, Burst, Effort
from ..rig.race import Duel, Named, Outcome, Result
from ..rig.servers import Role, Server
from ..rig.stats import Estimate

Race = Outcome[Server, Burst]
Point = TypeVar("Point", bound=float)
Measured = TypeVar("Measured", bound=Effort)

RATE: Callable[[Effort], float] = attrgetter("rate")
SERVER_CPU: Callable[[Effort], float] = attrgetter("server_ns_per_request")
CLIENT_CPU: Callable[[Effort], float] = attrgetter("client_ns_per_request")

LEGEND = (
    "A lead is how many times better pinshard was. CPU time is for each request. Where the client "
    "is a limit, the lead in rate may be wrong either way, so see the lead in CPU too."
)
CURVES_CAPTION = (
    "A rival's point is pinshard's median, scaled by the median ratio of their paired bursts."
)


def connections(count: int) -> str:
    return f"{count:,} connection{'' if count == 1 else 's'}"


def shards(count: int) -> str:
    return f"{count} shard{'' if count == 1 else 's'}"


def median(results: Sequence[Result], of: Callable[[Result], float]) -> float:
    return statistics.median(map(of, results))


def lead(ratio: Estimate) -> list[Cell]:
    return [cells.interval(ratio, 2), cells.standing(ratio)]


def everyone(
    outcome: Outcome[Named, Result]
) -> Iterator[tuple[Named, Sequence[Result], Duel[Result] | None]]:
    """Us first, with no duel."""
    yield outcome.us, outcome.ours, None
    for rival, duel in outcome.duels.items():
        yield rival, duel.theirs, duel


def keep_samples(outcome: Outcome[Named, Result]) -> None:
    for rival, duel in outcome.duels.items():
        journal.samples({"rival": rival.name, "ours": duel.ours, "theirs": duel.theirs})


def limit(server: Server, bursts: Sequence[Effort]) -> str:
    """Which side had no time to spare."""
    server_busy = median(bursts, lambda it: it.server_cpu_ns / it.elapsed_ns / server.threads)
    client_busy = median(bursts, lambda it: it.client_busy)
    names = [["neither", "client"], ["server", "both"]]
    return names[server_busy >= SATURATED][client_busy >= SATURATED]


def show_rates(race: Outcome[Server, Measured]) -> None:
    rows = []
    for server, bursts, duel in everyone(race):
        row: list[Cell] = [cells.rate(median(bursts, RATE))]
        row += lead(duel.ratio(RATE)) if duel else ["", ""]
        row += [cells.duration(median(bursts, cpu)) for cpu in (SERVER_CPU, CLIENT_CPU)]
        row += lead(duel.inverse_ratio(SERVER_CPU)) if duel else ["", ""]
        rows.append(Row(server.name, [*row, limit(server, bursts)]))
    columns = ["", "a second", "lead in rate", "", "server CPU", "client CPU", "lead in CPU", ""]
    journal.table([*columns, "limit"], rows)
    keep_samples(race)


def show_times(outcome: Outcome[Named, float]) -> None:
    rows = []
    for entrant, times, duel in everyone(outcome):
        ratio = lead(duel.inverse_ratio(float)) if duel else ["", ""]
        rows.append(Row(entrant.name, [cells.duration(median(times, float)), *ratio]))
    journal.table(["", "each", "lead", ""], rows)
    keep_samples(outcome)


def judge_rates(race: Outcome[Server, Measured], targets: Mapping[str, float]) -> None:
    """`targets` has the least lead over each rival, by name."""
    for name, target in targets.items():
        if duel := race.against(name):
            ratio = duel.ratio(RATE)
            journal.row(f"over {name}", cells.interval(ratio, 3), cells.at_least(ratio, target))


def judge_frameworks(race: Race) -> None:
    leads = {it.name: d.ratio(RATE) for it, d in race.duels.items() if it.role is Role.FRAMEWORK}
    if not leads:
        return
    name, least = min(leads.items(), key=lambda each: each[1].value)
    met = least.value >= 1
    clear = [each for each in leads.values() if not each.spans(1)]
    certain = len(clear) == len(leads) if met else any(each.value < 1 for each in clear)
    verdict = cells.Verdict("behind no framework", met, certain)
    journal.row(f"over {name}", cells.interval(least, 3), verdict)


def _series(points: Iterable[tuple[str, float, float]]) -> list[Series]:
    by_name: dict[str, list[tuple[float, float]]] = {}
    for name, x, y in points:
        by_name.setdefault(name, []).append((x, y))
    return [Series(name, own) for name, own in by_name.items()]


def curves(races: Mapping[Point, Race], of: Callable[[Burst], float]) -> list[Series]:
    """A rival's value is ours over the ratio between us, so that the machine's drift cancels."""
    return _series(
        (server.name, x, median(race.ours, of) / (duel.ratio(of).value if duel else 1))
        for x, race in races.items()
        for server, _, duel in everyone(race)
    )


def plain_curves(races: Mapping[Point, Race], of: Callable[[Burst], float]) -> list[Series]:
    """For a tail, whose ratios vary far more than the machine drifts."""
    return _series(
        (server.name, x, median(bursts, of))
        for x, race in races.items()
        for server, bursts, _ in everyone(race)
    )
