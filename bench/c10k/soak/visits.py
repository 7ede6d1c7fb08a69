"""What each kind of visitor does with its connection."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus

from .event_loop import together
from .messages import MOST_BODY_BYTES, exchange, expect_echo, expect_refusal, request
from .peer import Ended, Peer

Chance = random.Random

BOTH, HTTP = ("TCP", "HTTP"), ("HTTP",)
IMPATIENT_BOTH, IMPATIENT_HTTP = ("impatient TCP", "impatient HTTP"), ("impatient HTTP",)

# More than all the queues between the two ends can hold.
FLOOD_BYTES = MOST_BODY_BYTES
# For the impatient ports, where a delay between two packets would change the reply.
ONE_PACKET_BYTES = 1000
# Longer than anybody waits, so only a cancellation can end it.
FOR_EVER = "100h"
# A round of moves takes 0.4 s.
SURGE_S = 0.6


def any_size(chance: Chance) -> int:
    """From 2 bytes to 32 KiB, and as often in one power of two as in another."""
    return int(2 ** chance.uniform(1, 15))


async def take_leave(peer: Peer, chance: Chance) -> None:
    """Only a peer that stays for the end can tell that nothing follows its last reply."""
    if chance.random() < 0.5:
        peer.end_output()
        await peer.expect_end()


async def talk_briefly(peer: Peer, chance: Chance) -> None:
    for _ in range(chance.choice((0, 1, 1, 2, 10))):
        await exchange(peer, request(peer, chance, any_size(chance)))


async def pipeline(peer: Peer, chance: Chance) -> None:
    requests = [request(peer, chance, any_size(chance)) for _ in range(chance.randint(2, 16))]

    async def take_replies() -> None:
        for each in requests:
            await expect_echo(peer, each, has_more_pipelined=each is not requests[-1])

    await together(peer.send_beside_a_reader(b"".join(map(bytes, requests))), take_replies())


async def read_slowly(peer: Peer, chance: Chance) -> None:
    sent = request(peer, chance, FLOOD_BYTES, "/pieces")

    async def take_reply() -> None:
        await asyncio.sleep(chance.uniform(0.1, 0.3))
        peer.read_pause_s = 0.002
        await expect_echo(peer, sent)

    await together(peer.send_beside_a_reader(bytes(sent)), take_reply())


async def write_slowly(peer: Peer, chance: Chance) -> None:
    sent = request(peer, chance, chance.randint(20, 200))
    rest = bytes(sent)
    while rest:
        count = chance.randint(1, 12)
        await peer.send(rest[:count])
        rest = rest[count:]
        await asyncio.sleep(chance.uniform(0, 0.003))
    await expect_echo(peer, sent)


async def half_close(peer: Peer, chance: Chance) -> None:
    sent = request(peer, chance, any_size(chance), "/race/wait/2ms/1h")
    await peer.send(bytes(sent))
    peer.end_output()
    await expect_echo(peer, sent)
    await peer.expect_end()


async def reset(peer: Peer, chance: Chance) -> None:
    """Before its first byte, between requests, or with a reply on its way."""
    await talk_briefly(peer, chance)
    if chance.random() < 0.5:
        await peer.send(bytes(request(peer, chance, any_size(chance))))
    peer.reset()


async def reset_when_blocked(peer: Peer, chance: Chance) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(chance.uniform(0.02, 0.2)):
            await peer.send(bytes(request(peer, chance, FLOOD_BYTES, "/pieces")))
    peer.reset()


async def _send_a_part(peer: Peer, chance: Chance) -> str:
    """Returns the name of the part in which it has stopped."""
    sent = request(peer, chance, ONE_PACKET_BYTES)
    if chance.random() < 0.5:
        await peer.send(sent.head[: chance.randrange(1, len(sent.head))])
        return "header"
    await peer.send(sent.head + sent.body[: chance.randrange(len(sent.body))])
    return "body"


async def leave_mid_request(peer: Peer, chance: Chance) -> None:
    part = await _send_a_part(peer, chance)
    await asyncio.sleep(chance.choice((0, 0.002)))
    if (way := chance.choice(("reset", "close", "half-close"))) == "reset":
        peer.reset()
    elif way == "half-close":
        peer.end_output()
        await expect_refusal(peer, HTTPStatus.BAD_REQUEST, f"the {part} was cut short")


async def fall_silent(peer: Peer, chance: Chance) -> None:
    if chance.random() < 0.5:
        await exchange(peer, request(peer, chance, ONE_PACKET_BYTES))
    await peer.expect_end()
    peer.require_a_timeout_since(peer.last_send_began)


async def fall_silent_mid_request(peer: Peer, chance: Chance) -> None:
    part = await _send_a_part(peer, chance)
    await expect_refusal(peer, HTTPStatus.REQUEST_TIMEOUT, f"the {part} came too slowly")


async def stop_reading(peer: Peer, chance: Chance) -> None:
    opened = peer.last_send_began
    with suppress(Ended):
        while True:
            await peer.send(bytes(request(peer, chance, FLOOD_BYTES, "/pieces")))
    peer.require_a_timeout_since(opened)


async def race_a_deadline(peer: Peer, chance: Chance) -> None:
    activity, span_us = chance.choice(("wait", "job")), chance.randint(200, 2000)
    close_call = f"{span_us}us/{span_us + chance.randint(-100, 100)}us"
    for times, statuses in (
        (f"{FOR_EVER}/{span_us}us", [HTTPStatus.GATEWAY_TIMEOUT]),
        (close_call, [HTTPStatus.OK, HTTPStatus.GATEWAY_TIMEOUT]),
    ):
        sent = request(peer, chance, any_size(chance), f"/race/{activity}/{times}")
        await peer.send(bytes(sent))
        await expect_echo(peer, sent, statuses)


async def abandon_a_handler(peer: Peer, chance: Chance) -> None:
    path = f"/linger/{chance.choice(('wait', 'job'))}/{FOR_EVER}"
    try:
        await exchange(peer, request(peer, chance, any_size(chance), path), handler_lingers=True)
        # The server learns of a reset in another way once it has seen the end of the input.
        if path.startswith("/linger/wait") and chance.random() < 0.5:
            peer.end_output()
        await asyncio.sleep(chance.uniform(0, 0.002))
    finally:
        peer.reset()


async def hog_a_shard(peer: Peer, chance: Chance) -> None:
    await exchange(peer, request(peer, chance, ONE_PACKET_BYTES, f"/hog/{SURGE_S}s"))


async def chatter(peer: Peer, chance: Chance) -> None:
    """Only a connection that speaks throughout a round of moves can be chosen for one."""
    end = time.monotonic() + SURGE_S
    while time.monotonic() < end:
        # Some leave with input unread and output unsent.
        await (pipeline if chance.random() < 0.3 else talk_briefly)(peer, chance)
        await asyncio.sleep(chance.uniform(0, 0.06))


@dataclass(frozen=True)
class Visit:
    name: str
    behave: Callable[[Peer, Chance], Awaitable[None]]
    # It goes on at each of these, one visit at a time.
    ports: tuple[str, ...]
    mean_pause_s: float
    has_small_buffers: bool = False
    # It leaves its connection open both ways, with no reply owed.
    takes_leave: bool = False


VISITS = (
    Visit("brief visits", talk_briefly, BOTH, 0.05, takes_leave=True),
    Visit("pipelines", pipeline, BOTH, 0.4, takes_leave=True),
    Visit("slow readers", read_slowly, BOTH, 1, has_small_buffers=True, takes_leave=True),
    Visit("slow writers", write_slowly, BOTH, 0.5, takes_leave=True),
    Visit("half-closes", half_close, BOTH, 0.2),
    Visit("resets", reset, BOTH, 0.2),
    Visit("resets with full queues", reset_when_blocked, BOTH, 0.5, has_small_buffers=True),
    Visit("departures in mid-request", leave_mid_request, HTTP, 0.1),
    Visit("silences until dropped", fall_silent, IMPATIENT_BOTH, 0.05),
    Visit("silences in mid-request", fall_silent_mid_request, IMPATIENT_HTTP, 0.05),
    Visit("readers that stop for good", stop_reading, IMPATIENT_BOTH, 0.2, has_small_buffers=True),
    Visit("races with a deadline", race_a_deadline, HTTP, 0.1, takes_leave=True),
    Visit("resets under a handler", abandon_a_handler, HTTP, 0.1),
)

# These come all at once: the chatterers that share the hog's shard are then moved.
SURGE = (
    Visit("hogs", hog_a_shard, HTTP, 0),
    Visit("chatterers", chatter, 6 * BOTH, 0, takes_leave=True),
)
