"""Measures what an idle WebSocket connection costs pinshard-echo, without TLS and with it."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from .. import options as option
from ..failure import Failure
from ..report import journal
from ..rig import tls
from ..rig.host import Running
from ..rig.servers import Server
from ..rig.track import Track, TrackOptions, open_track
from . import idle

TARGET_BYTES = 1536

# The key and its answer are those of RFC 6455 section 1.3.
UPGRADE = (
    b"GET /idle HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n"
)
ACCEPTED = b"s3pPLMBiTxaQ9kYGzzhZRbK+xOo="
MESSAGE_BYTES = 64
WHOLE_BINARY_MESSAGE, MASKED = 0x82, 0x80


@dataclass(frozen=True)
class Options(option.Common):
    connections: int = option.count("--connections", 10_000, "connections to hold", most=25_000)
    seconds: float = option.seconds("--idle-time", "3s", "how long to watch each server")


def _upgrade(link: socket.socket) -> None:
    link.sendall(UPGRADE)
    with link.makefile("rb") as replies:
        head = b""
        while (line := replies.readline()).strip():
            head += line
    if not head.startswith(b"HTTP/1.1 101 ") or ACCEPTED not in head:
        raise Failure(f"the server did not upgrade a connection: {head[:80]!r}")


def _echo(link: socket.socket) -> None:
    message, mask = os.urandom(MESSAGE_BYTES), os.urandom(4)
    masked = bytes(byte ^ mask[index % 4] for index, byte in enumerate(message))
    link.sendall(bytes([WHOLE_BINARY_MESSAGE, MASKED | MESSAGE_BYTES]) + mask + masked)
    due = bytes([WHOLE_BINARY_MESSAGE, MESSAGE_BYTES]) + message
    with link.makefile("rb") as replies:
        if replies.read(len(due)) != due:
            raise Failure("the server did not echo a message")


def _measure(
    options: Options, track: Track, server: Server, dial: Callable[[Running], socket.socket]
) -> idle.Cost:
    @contextmanager
    def hold(running: Running) -> Iterator[None]:
        with running.blamed_if_dead(), ExitStack() as stack:
            links = []
            for _ in range(options.connections):
                links.append(stack.enter_context(dial(running)))
                _upgrade(links[-1])
                _echo(links[-1])
            yield
            # A server that had dropped them would have looked frugal.
            for link in links:
                _echo(link)

    return idle.measure(track, server, hold, options.connections, options.seconds)


def run(options: Options) -> None:
    with open_track(TrackOptions(options.programs)) as track:
        track.require_open_files(options.connections)
        journal.line(
            "Each connection has had one message. Memory for each is the growth of the resident "
            "size, which leaves out the kernel's sockets."
        )
        journal.heading(f"Idle WebSocket connections, {options.connections:,} of them")
        ours, identity = track.pinshard("ws"), tls.Identity()
        plain = _measure(options, track, ours, tls.dial)
        secure = _measure(options, track, identity.given_to(ours), identity.dial)
        idle.show({"without TLS": plain, "with TLS": secure}, options.seconds)
        idle.judge_memory(plain, TARGET_BYTES)
