"""Runs a soak-server, restarts it, and reads what it has counted and what it holds."""

import asyncio
import http.client
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..failure import Failure
from ..rig import readings
from ..rig.lineage import Lineage, start_lineage
from ..rig.processes import ANSWER_TIMEOUT_S, program

LOOPBACK = "127.0.0.1"

FLAGS = {
    "--listen": f"{LOOPBACK}:0",
    "--admin": f"{LOOPBACK}:0",
    "--shards": "2",
    "--spin": "0",
    # Short enough for the timers of kept connections to fire and be set again.
    "--idle-timeout": "2min",
    # Small, so that a slow reader fills them with little traffic.
    "--input-limit": "64KiB",
    "--output-limit": "64KiB",
    "--kernel-send-buffer": "64KiB",
    # On a busy machine a refusal would look like a wrong reply, and a stall's report like a leak.
    "--shed-delay": "0",
    "--stall-time": "0",
}
ROUTINE_LINE = re.compile(r"\S+ (notice|info|debug|warning 2 shards share 1 CPU)")


@dataclass(frozen=True)
class Holdings:
    """What a server must give back when its clients have gone."""

    descriptors: int
    direct_descriptors: int
    connections: int
    queued_bytes: int
    tasks: int


class Subject:
    def __init__(self, name: str, lineage: Lineage):
        self.name = name
        self.lineage = lineage
        log = lineage.read_log()
        self.ports = {key: int(port) for key, port in re.findall(r"the (.+) port is (\d+)", log)}
        (self._admin_port,) = map(int, re.findall(r"admin port at \S+:(\d+)", log))
        self.restarts_begun = 0
        self.backend = re.findall(r"shards on (\S+)", log)[0]
        self.seen: Counter[str] = Counter()  # From outside.
        self._counted_by_process: dict[int, Counter[str]] = {}

    @property
    def counts(self) -> Counter[str]:
        """The peers' and the server's, as last read. Nobody can ask a process that drains."""
        return sum(self._counted_by_process.values(), self.seen)

    def _fetch(self, path: str) -> str:
        admin = http.client.HTTPConnection(LOOPBACK, self._admin_port, timeout=ANSWER_TIMEOUT_S)
        with closing(admin):
            try:
                admin.request("GET", path, headers={"Connection": "close"})
                reply = admin.getresponse()
                page = reply.read().decode()
                if reply.status == http.HTTPStatus.OK:
                    return page
                cause = f"status {reply.status}"
            except (OSError, ValueError, http.client.HTTPException) as error:
                cause = repr(error)
        raise Failure(f"{self.name} did not serve {path}: {cause}")

    async def read_counters(self) -> None:
        stats = json.loads(await asyncio.to_thread(self._fetch, "/stats"))
        counted = Counter({each["name"]: int(each["value"]) for each in stats["metrics"]})
        for shard in stats["shards"]:
            counted.update(shard["counters"])
        self._counted_by_process[stats["pid"]] = counted

    def holdings(self) -> Holdings:
        pid = self.lineage.pid
        descriptors = readings.descriptors(pid), readings.direct_descriptors(pid)
        shards = json.loads(self._fetch("/stats"))["shards"]
        return Holdings(
            *descriptors,
            connections=sum(shard["open_connections"] for shard in shards),
            queued_bytes=sum(shard["queue_bytes"] for shard in shards),
            tasks=sum(map(int, re.findall(r"^ *(\d+) ", self._fetch("/tasks"), re.MULTILINE))),
        )

    async def restart(self) -> None:
        await self.read_counters()
        self.restarts_begun += 1
        await asyncio.to_thread(self.lineage.restart)
        self.seen["restarts"] += 1

    def complaints(self) -> list[str]:
        """The log's warnings and errors, and the last words of a crash."""
        lines = self.lineage.read_log().splitlines()
        return [line for line in lines if line and not ROUTINE_LINE.match(line)]


@contextmanager
def start_subject(name: str, programs: Path) -> Iterator[Subject]:
    flags = [word for pair in FLAGS.items() for word in pair]
    with start_lineage([program(programs, "soak-server"), *flags]) as lineage:
        try:
            yield Subject(name, lineage)
        except (Failure, OSError):
            # If the server has died, then that is the cause of whatever else went wrong.
            lineage.require_running(grace_s=0.2)
            raise
