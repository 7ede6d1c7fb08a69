"""Where servers race: their machine, the load's cores, and which rivals are there to be had."""

import argparse
import ipaddress
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from .. import options as option
from ..failure import Failure
from ..report import journal
from . import description, host, lane, machine, race, servers
from .lane import LONGEST_BURST_S, Burst, Lane, Load
from .machine import Placement
from .servers import Role, Server

Result = TypeVar("Result")

LOOPBACK = "127.0.0.1"


def parse_burst_seconds(text: str) -> float:
    if (seconds := option.parse_seconds(text)) > LONGEST_BURST_S:
        raise argparse.ArgumentTypeError(f"a burst lasts at most {LONGEST_BURST_S}s")
    return seconds


def _parse_address(text: str) -> str:
    try:
        if not (address := ipaddress.IPv4Address(text)).is_unspecified:
            return str(address)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a machine's IPv4 address")


def _parse_shell(text: str) -> tuple[str, ...]:
    try:
        if words := shlex.split(text):
            return tuple(words)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a command, such as 'ssh HOST'")


@dataclass(frozen=True)
class TrackOptions(option.Common):
    peers: tuple[str, ...] | None = option.optional(
        "--peers NAME,...",
        servers.parse_peers,
        f"the rivals: all, none, or some of {', '.join(servers.PEER_KEYS)} "
        "(default: all, unless you bring one of your own)",
    )
    echo_guests: tuple[Server, ...] = option.repeated(
        "--server NAME=COMMAND",
        servers.parse_guest,
        "an echo server of your own; its command may hold {address}, {port} and {threads}",
    )
    http_guests: tuple[Server, ...] = option.repeated(
        "--http-server NAME=COMMAND", servers.parse_guest, "the same, for GET /plaintext"
    )
    against: Path | None = option.optional(
        "--against DIR", Path, "race another build: the folder that has its pinshard-echo"
    )
    server_shell: tuple[str, ...] | None = option.optional(
        "--server-shell COMMAND", _parse_shell, "run the servers through this, such as 'ssh HOST'"
    )
    server_address: str | None = option.optional(
        "--server-address IPV4", _parse_address, "where they then listen, and the load reaches them"
    )
    server_checkout: Path | None = option.optional(
        "--server-checkout DIR", Path, "their machine's built checkout (default: this one's path)"
    )

    def __post_init__(self) -> None:
        servers.require_own_names(self.echo_guests)
        servers.require_own_names(self.http_guests)
        if self.server_shell and not self.server_address:
            raise Failure("--server-shell needs --server-address")
        if self.server_checkout and not self.server_shell:
            raise Failure("--server-checkout needs --server-shell")


@dataclass(frozen=True)
class DuelOptions(option.Common):
    """All that a race needs if its rival is set, and runs on this machine."""

    pairs: int = option.count("--pairs", 24, "pairs of bursts in each race")
    burst_seconds: float = option.flag(
        "--burst-time TIME", parse_burst_seconds, "250ms", "how long each burst is"
    )


@dataclass(frozen=True)
class RaceOptions(DuelOptions, TrackOptions):
    pass


def method(pairs: int, burst_seconds: float) -> str:
    return (
        f"Medians of {pairs} alternating pairs of bursts, of {burst_seconds * 1000:.0f} ms or "
        "more; 95% intervals in brackets."
    )


class Track:
    def __init__(self, options: TrackOptions, its_host: host.Host):
        self._options, self.host = options, its_host
        described = its_host.call("describe")
        self.server_cores: list[list[int]] = described["cores"]
        self._is_this_machine = described["boot"] == description.boot_id()
        if options.server_shell:
            journal.record.machines.setdefault("the servers' machine", described["facts"])

    def placement(self, threads: int = 1) -> Placement:
        return machine.place(
            self.server_cores[:threads], machine.allowed_cores(), self._is_this_machine
        )

    def where(self, threads: int = 1) -> str:
        path = "on loopback" if self.host.address == LOOPBACK else f"to {self.host.address}"
        return f"Load {path}: {self.placement(threads)}."

    def require_open_files(self, connections: int) -> None:
        machine.require_open_files(connections)
        self.host.call("require_open_files", connections)

    def has(self, server: Server) -> bool:
        """Only a peer may be missing, and the report then says so."""
        program = server.command[0]
        if self.host.call("find", program):
            if server.version_flag and server.name not in journal.record.versions:
                version = self.host.call("version", program, server.version_flag)
                journal.record.versions[server.name] = version
            return True
        shown = program.removeprefix(f"{servers.BIN}/")
        if server.role is Role.OURS:
            raise Failure(f"there is no program {shown}: build it with ./dev bench --build")
        if server.role is Role.GUEST:
            raise Failure(f"there is no program {shown}, which {server.name} needs")
        journal.line(f"Skipped {server.name}, because {shown} is not installed.")
        return False

    def pinshard(self, mode: str, backend: str = "uring") -> Server:
        ours = servers.pinshard(mode, backend)
        self.has(ours)
        return ours

    def rivals(
        self,
        mode: str,
        *,
        among: Sequence[str] = servers.PEER_KEYS,
        with_guests: bool = True,
        backend: str = "uring",
    ) -> list[Server]:
        """Those that were asked for and are installed. Only the peers in `among` are of use."""
        options = self._options
        brings_own = options.echo_guests or options.http_guests or options.against
        keys = options.peers if options.peers is not None else () if brings_own else among
        wanted = [peer for key, peer in servers.PEERS[mode].items() if key in keys and key in among]
        if options.against:
            wanted.append(servers.pinshard(mode, backend, options.against))
        if with_guests:
            wanted += options.http_guests if mode == "http" else options.echo_guests
        self._name_those_left_out(mode, among, wanted)
        return [each for each in wanted if self.has(each)]

    def _name_those_left_out(self, mode: str, among: Sequence[str], raced: list[Server]) -> None:
        options = self._options
        names = [key for key in options.peers or () if key not in {*among} & {*servers.PEERS[mode]}]
        by_flag = {"--server": options.echo_guests, "--http-server": options.http_guests}
        for flag, guests in by_flag.items():
            names += [f"{each.name} ({flag})" for each in guests if each not in raced]
        if names:
            journal.line(f"Skipped, because this race is not for them: {', '.join(names)}.")

    @contextmanager
    def serve(self, server: Server) -> Iterator[host.Running]:
        with self.host.serve(server, self.placement(server.threads).server) as running:
            yield running

    def connect(
        self, server: host.Running, load: Load, threads: int = 1
    ) -> AbstractContextManager[Lane]:
        where = self.placement(threads)
        return lane.connect(self._options.programs, server, load, where.client, not where.is_shared)

    @contextmanager
    def lane(self, server: Server, load: Load) -> Iterator[Lane]:
        with self.serve(server) as running, self.connect(
            running, load, server.threads
        ) as connected:
            yield connected

    def race_with(
        self,
        ours: Server,
        rivals: Sequence[Server],
        load: Load,
        burst: Callable[[Lane], Result],
        pairs: int,
        label: str,
    ) -> race.Outcome[Server, Result]:
        @contextmanager
        def warm_up(server: Server) -> Iterator[Lane]:
            with self.lane(server, load) as connected:
                burst(connected)
                yield connected

        return race.against_each(ours, rivals, warm_up, burst, pairs, label)

    def race(
        self,
        options: DuelOptions,
        ours: Server,
        rivals: Sequence[Server],
        load: Load,
        rate: float | None = None,
    ) -> race.Outcome[Server, Burst]:
        label = f"{load.connections:,} connections" if rate is None else f"{rate:,.0f} a second"
        return self.race_with(
            ours,
            rivals,
            load,
            lambda it: it.burst(load.stretch(options.burst_seconds), rate),
            options.pairs,
            label,
        )


@contextmanager
def open_track(options: TrackOptions) -> Iterator[Track]:
    address = options.server_address or LOOPBACK
    if options.server_shell:
        checkout = options.server_checkout or description.CHECKOUT
        opening = host.through(options.server_shell, checkout, address)
    else:
        opening = host.here(options.programs, address)
    with opening as its_host:
        yield Track(options, its_host)
