"""Makes requests for either protocol, and knows the reply that each must get."""

import random
import string
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus

from .peer import Drained, Ended, Peer

MOST_BODY_BYTES = 1 << 20
# Each body is a piece of this from a random place, so another connection's bytes do not match.
_NOISE = random.Random(0).randbytes(4 * MOST_BODY_BYTES)

SOME_DATE = b"Thu, 01 Jan 1970 00:00:00"
ONLY_THE_FORM = bytes.maketrans(
    (string.digits + string.ascii_uppercase + string.ascii_lowercase).encode(),
    b"0" * 10 + b"A" * 26 + b"a" * 26,
)
JUST_BYTES = "application/octet-stream"
STAYING, CLOSING = b"\r\n", b"Connection: close\r\n\r\n"


@dataclass(frozen=True)
class Request:
    head: bytes
    body: bytes

    def __bytes__(self) -> bytes:
        return self.head + self.body


def request(peer: Peer, chance: random.Random, size: int, path: str = "/whole") -> Request:
    start = chance.randrange(len(_NOISE) - size)
    head = f"POST {path} HTTP/1.1\r\nHost: soak\r\nContent-Length: {size}\r\n\r\n"
    return Request(head.encode() if peer.speaks_http else b"", _NOISE[start : start + size])


async def _expect_response(
    peer: Peer, statuses: Sequence[HTTPStatus], kind: str, endings: Sequence[bytes], body: bytes
) -> bytes:
    """Returns the one of `endings` that its head has."""
    await peer.expect_one_of(
        [f"HTTP/1.1 {each.value} {each.phrase}\r\nDate: ".encode() for each in statuses]
    )
    fields = f" GMT\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n"
    await peer.expect(SOME_DATE, ignoring=ONLY_THE_FORM)
    await peer.expect(fields.encode())
    ending = await peer.expect_one_of(endings)
    await peer.expect(body)
    return ending


async def expect_echo(
    peer: Peer,
    sent: Request,
    statuses: Sequence[HTTPStatus] = (HTTPStatus.OK,),
    *,
    has_more_pipelined: bool = False,
    handler_lingers: bool = False,
) -> None:
    if peer.speaks_http:
        ending = await _expect_response(peer, statuses, JUST_BYTES, [STAYING, CLOSING], sent.body)
    else:
        await peer.expect(sent.body)
        ending = STAYING
    peer.note_reply()
    if ending == CLOSING or not has_more_pipelined:
        peer.require_no_leftovers()
    if ending == STAYING:
        return
    if not peer.has_met_a_restart:
        raise Ended("given its last reply for no reason")
    # A request that the server never reads may turn the end into a reset.
    if not has_more_pipelined and not handler_lingers:
        await peer.expect_end()
    raise Drained()


async def expect_refusal(peer: Peer, status: HTTPStatus, reason: str) -> None:
    body = f"{status.value} {status.phrase}: {reason}\n".encode()
    await _expect_response(peer, [status], "text/plain; charset=utf-8", [CLOSING], body)
    await peer.expect_end()


async def exchange(peer: Peer, sent: Request, *, handler_lingers: bool = False) -> None:
    await peer.send(bytes(sent))
    await expect_echo(peer, sent, handler_lingers=handler_lingers)
