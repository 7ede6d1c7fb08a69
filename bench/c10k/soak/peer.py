"""A client's connection, which compares every byte that it receives with the one that is due."""

import asyncio
import os
import socket
import struct
import time
from collections.abc import Sequence
from contextlib import suppress

from .subject import LOOPBACK, Subject

PIECE_BYTES = 16 * 1024
SMALL_KERNEL_BUFFER_BYTES = 64 * 1024
SHOWN_BYTES = 24
# A drain may close a connection that has been silent for a second, by a clock that lags a little.
DRAINABLE_SILENCE_S = 0.9
# Well under the idle timeout of the server's impatient ports, which goes by the same clock.
IMPATIENCE_S = 0.1


class WrongByte(Exception):
    pass


class Ended(Exception):
    """The server has closed or reset the connection."""


class Drained(Exception):
    """It has done so for a restart, in a way that it may."""


class Peer:
    def __init__(self, subject: Subject, port_name: str):
        self.subject = subject
        self.port_name = port_name
        self.speaks_http = port_name.endswith("HTTP")
        self._port = subject.ports[port_name]
        self._loop = asyncio.get_running_loop()
        self._socket = socket.socket()
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._unchecked = b""
        self._checked_bytes = self._last_reply_ended_at = 0
        self._restarts_before = subject.seen["restarts"]
        self._last_send_began = time.monotonic()
        self._longest_silence_s: float | None = None  # Before a send, since the last reply.
        self._has_been_answered = False
        self.read_pause_s = 0.0

    def shrink_kernel_buffers(self) -> None:
        for which in (socket.SO_RCVBUF, socket.SO_SNDBUF):
            self._socket.setsockopt(socket.SOL_SOCKET, which, SMALL_KERNEL_BUFFER_BYTES)

    async def connect(self) -> None:
        await self._loop.sock_connect(self._socket, (LOOPBACK, self._port))
        self.subject.seen["connections"] += 1

    def close(self) -> None:
        self._socket.close()

    def reset(self) -> None:
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self._socket.close()

    @property
    def has_met_a_restart(self) -> bool:
        return self.subject.restarts_begun > self._restarts_before

    @property
    def last_send_began(self) -> float:
        """Before the first, it is when the connection was about to be opened."""
        return self._last_send_began

    @property
    def _is_amid_a_reply(self) -> bool:
        return bool(self._unchecked) or self._checked_bytes > self._last_reply_ended_at

    def _has_been_silent_for(self, seconds: float) -> bool:
        return self._longest_silence_s is not None and self._longest_silence_s >= seconds

    @property
    def may_be_dropped_as_late(self) -> bool:
        """On a busy machine an impatient port may drop a peer before it has had its say."""
        is_unheard = not self._has_been_answered and not self._is_amid_a_reply
        is_late = self._has_been_silent_for(IMPATIENCE_S)
        return self.port_name.startswith("impatient") and is_unheard and is_late

    def _ending(self, how: str) -> Exception:
        # The TCP echo cannot tell a silence within a message from one between two.
        if self.speaks_http and self._is_amid_a_reply:
            return Ended(f"{how} in the middle of a response")
        is_drainable = self.has_met_a_restart and self._has_been_silent_for(DRAINABLE_SILENCE_S)
        return Drained() if is_drainable else Ended(how)

    def _note_speech(self, began: float) -> None:
        silence_s = time.monotonic() - self._last_send_began
        self._longest_silence_s = max(self._longest_silence_s or 0, silence_s)
        self._last_send_began = began

    def note_reply(self) -> None:
        self._has_been_answered = True
        self._last_reply_ended_at = self._checked_bytes
        self.subject.seen["replies"] += 1

    async def send(self, data: bytes) -> None:
        if self._has_been_answered:  # So an earlier silence excuses nothing more.
            self._longest_silence_s, self._has_been_answered = None, False
        for start in range(0, len(data), PIECE_BYTES):
            began = time.monotonic()
            try:
                await self._loop.sock_sendall(self._socket, data[start : start + PIECE_BYTES])
            except ConnectionError:
                self._note_speech(began)
                raise self._ending("reset") from None
            self._note_speech(began)

    async def send_beside_a_reader(self, data: bytes) -> None:
        """Only the reader can tell whether a reply has announced the end."""
        with suppress(Ended, Drained):
            await self.send(data)

    def end_output(self) -> None:
        try:
            self._socket.shutdown(socket.SHUT_WR)
        except OSError:
            raise self._ending("reset") from None

    async def _receive(self) -> bool:
        """Says whether more has come, as opposed to the end."""
        if self.read_pause_s:
            await asyncio.sleep(self.read_pause_s)
        try:
            data = await self._loop.sock_recv(self._socket, PIECE_BYTES)
        except ConnectionError:
            raise self._ending("reset") from None
        self._unchecked += data
        return bool(data)

    async def _receive_more(self) -> None:
        if not await self._receive():
            raise self._ending("closed")

    def _pass(self, count: int) -> None:
        self._unchecked = self._unchecked[count:]
        self._checked_bytes += count
        self.subject.seen["bytes"] += count

    def _wrong_byte(self, due: bytes) -> WrongByte:
        at = len(os.path.commonprefix([self._unchecked, due]))
        came, wanted = (each[at : at + SHOWN_BYTES] for each in (self._unchecked, due))
        where = f"at offset {self._checked_bytes + at:,}"
        return WrongByte(f"{where} came {came!r} in place of {wanted or 'the end'!r}")

    async def expect(self, due: bytes, *, ignoring: bytes | None = None) -> None:
        """`ignoring` is a table for bytes.translate() that evens out what may vary."""
        done = 0
        while done < len(due):
            if not self._unchecked:
                await self._receive_more()
            count = min(len(self._unchecked), len(due) - done)
            came, wanted = self._unchecked[:count], due[done : done + count]
            if came.translate(ignoring) != wanted.translate(ignoring):
                raise self._wrong_byte(due[done:])
            self._pass(count)
            done += count

    async def expect_one_of(self, choices: Sequence[bytes]) -> bytes:
        """None may be the beginning of another."""
        while True:
            for choice in choices:
                if self._unchecked.startswith(choice):
                    self._pass(len(choice))
                    return choice
            if not any(choice.startswith(self._unchecked) for choice in choices):
                raise self._wrong_byte(choices[0])
            await self._receive_more()

    def require_a_timeout_since(self, moment: float) -> None:
        """For a connection that an impatient port has ended."""
        if (waited_s := time.monotonic() - moment) < IMPATIENCE_S:
            raise Ended(f"dropped after {waited_s * 1000:.0f} ms, before any timeout")

    def require_no_leftovers(self) -> None:
        if self._unchecked:
            raise self._wrong_byte(b"")

    async def expect_end(self) -> None:
        if self._unchecked or await self._receive():
            raise self._wrong_byte(b"")
