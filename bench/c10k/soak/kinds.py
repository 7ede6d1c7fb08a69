"""Names what must happen in a soak, each with its key among a subject's counts."""

from .subject import Subject
from .visits import VISITS

MOVES = {
    "moves between shards": "moves_in",
    "moves begun by the TCP echo": "echoes_moving_total",
}
ON_ANY_SERVER = {
    **{visit.name: visit.name for visit in VISITS},
    # The server counts the rest.
    "writes that waited for room": "write_waits",
    "pauses in receiving": "read_pauses",
    "idle timeouts": "idle_timeouts",
    "reads ended by a deadline": "reads_timed_out_total",
    "waits ended by a deadline": "waits_timed_out_total",
    "running jobs ended by a deadline": "jobs_timed_out_total",
    "waits ended by a reset": "waits_abandoned_total",
    "running jobs ended by a reset": "jobs_abandoned_total",
    **MOVES,
}
OF_RESTARTS = {"restarts": "restarts", "connections ended by a drain": "drained"}
TOTALS = {"connections opened": "connections", "echoes": "replies", "bytes checked": "bytes"}
# A short run, or one on a quiet machine, may have none of these.
OPTIONAL = {"echoes after a round's wait": "kept replies", "late peers that were dropped": "late"}


def missing(subject: Subject, kinds: dict[str, str]) -> list[str]:
    counts = subject.counts
    return [label for label, key in kinds.items() if not counts[key]]
