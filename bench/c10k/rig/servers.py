"""The servers that can be raced, and how each is started."""

import argparse
import enum
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..failure import Failure
from ..options import parse_choices
from . import nginx

# A command may hold these, and {port} if it cannot pick a port and log it.
BIN, ADDRESS, PORT, THREADS = "{bin}", "{address}", "{port}", "{threads}"

MOST_NAME_LENGTH = 40


class Role(enum.Enum):
    OURS = enum.auto()
    YARDSTICK = enum.auto()  # It has no framework, and takes short cuts that a real server cannot.
    FRAMEWORK = enum.auto()
    GUEST = enum.auto()  # The user's own, or another build.


@dataclass(frozen=True)
class Server:
    name: str
    role: Role
    command: tuple[str, ...]
    threads: int = 1
    # By name. With any, it starts in a temporary folder that holds them.
    files: tuple[tuple[str, str], ...] = ()
    version_flag: str | None = "--version"
    is_pinshard: bool = False
    # What it should be told where memory counts, and speed does not.
    frugal_flags: tuple[str, ...] = ()

    @property
    def scales(self) -> bool:
        return any(THREADS in word for word in self.command)

    def with_flags(self, *flags: str) -> "Server":
        return replace(self, command=(*self.command, *flags))

    def with_own_flags(self, *flags: str) -> "Server":
        """Adds flags that only a build of pinshard-echo knows."""
        return self.with_flags(*flags) if self.is_pinshard else self


def pinshard(mode: str, backend: str = "uring", build: Path | None = None) -> Server:
    """With its default settings. The backend is named so that no fallback is measured."""
    flags = ["--listen", f"{ADDRESS}:0", "--shards", THREADS, "--backend", backend, "--mode", mode]
    name, role = ("the other build", Role.GUEST) if build else ("pinshard", Role.OURS)
    program = f"{build.absolute() if build else BIN}/pinshard-echo"
    return Server(name, role, (program, *flags), is_pinshard=True)


def example(name: str, *flags: str) -> Server:
    own = ["--listen", f"{ADDRESS}:0", "--shards", THREADS, "--backend", "uring"]
    return Server("pinshard", Role.OURS, (f"{BIN}/example-{name}", *own, *flags))


def _peer(name: str, role: Role, program: str, *flags: str) -> Server:
    return Server(name, role, (f"{BIN}/{program}", "--listen", f"{ADDRESS}:0", *flags))


_HTTP = ("--mode", "http")
_SCALES = ("--threads", THREADS)

# By mode, and then by the name that --peers takes.
PEERS = {
    "tcp": {
        "uring": _peer("bare io_uring", Role.YARDSTICK, "bare-uring-echo"),
        "epoll": _peer("bare epoll", Role.YARDSTICK, "bare-epoll-echo"),
        "threads": _peer("threads", Role.FRAMEWORK, "thread-echo"),
        "libuv": _peer("libuv", Role.FRAMEWORK, "libuv-echo", *_SCALES),
        "asio": _peer("Asio", Role.FRAMEWORK, "asio-echo", *_SCALES),
        "tokio": _peer("Tokio", Role.FRAMEWORK, "tokio-peer", *_SCALES),
        "go": _peer("Go", Role.FRAMEWORK, "go-peer", *_SCALES),
    },
    "http": {
        "uring": _peer("bare io_uring", Role.YARDSTICK, "bare-uring-http", *_HTTP),
        "h2o": _peer("h2o", Role.FRAMEWORK, "h2o-http", *_HTTP),
        "nginx": Server("nginx", Role.FRAMEWORK, nginx.COMMAND, 1, nginx.FILES, "-v"),
        "go": replace(
            _peer("Go", Role.FRAMEWORK, "go-peer", *_HTTP, *_SCALES),
            frugal_flags=("--gc-percent", "100"),
        ),
    },
}
PEER_KEYS = list(dict.fromkeys(key for of_mode in PEERS.values() for key in of_mode))


def parse_peers(text: str) -> tuple[str, ...]:
    chosen = parse_choices(text, [*PEER_KEYS, "all", "none"], "peer")
    return tuple(key for key in PEER_KEYS if key in chosen or "all" in chosen)


def parse_guest(text: str) -> Server:
    name, _, line = text.partition("=")
    try:
        command = tuple(shlex.split(line))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"cannot split {line!r} into words: {error}") from error
    if not (name.strip() and name.isprintable() and len(name) <= MOST_NAME_LENGTH and command):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a name of up to {MOST_NAME_LENGTH} characters, = and a command, "
            f"such as 'mine=./server --listen {ADDRESS}:{PORT}'"
        )
    return Server(name.strip(), Role.GUEST, command, version_flag=None)


def require_own_names(guests: Sequence[Server]) -> None:
    taken = {server.name for of_mode in PEERS.values() for server in of_mode.values()}
    taken |= {pinshard("tcp").name, pinshard("tcp", build=Path()).name}
    for guest in guests:
        if guest.name in taken:
            raise Failure(f"there is already a server called {guest.name!r}: choose another name")
        taken.add(guest.name)
