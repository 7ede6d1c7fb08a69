"""`pinshard load` against WebSocket servers made with Python's websockets, right and wrong."""

import asyncio
import threading
from contextlib import contextmanager, suppress
from functools import partial

import pytest
import websockets

from harness.clients import MIB, receive_to_end
from harness.http_mock import HttpMock, reply
from harness.load_results import complaint_of, report_of
from harness.waiting import PATIENCE_S, wait_until

BOTH_LOOPS = pytest.mark.parametrize("rate", [False, 100], ids=["closed loop", "open loop"])


@contextmanager
def serving(behaviour):
    """Gives the port of a server that awaits `behaviour(peer)` for each connection."""

    async def handle(peer):
        with suppress(websockets.ConnectionClosed):
            await behaviour(peer)

    async def start():
        return await websockets.serve(handle, "127.0.0.1", 0, max_size=None, ping_interval=None)

    async def stop(server):
        server.close()
        await server.wait_closed()

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(start())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        try:
            asyncio.run_coroutine_threadsafe(stop(server), loop).result(PATIENCE_S)
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()


@pytest.fixture
def load_against(cleanup, load):
    def start(behaviour, **flags):
        return load(cleanup.enter_context(serving(behaviour)), scheme="ws", **flags)

    return start


async def echo(peer):
    async for message in peer:
        await peer.send(message)


async def spoil_the_third(spoil, peer):
    for _ in range(2):
        await peer.send(await peer.recv())
    await spoil(peer, await peer.recv())
    await peer.wait_closed()


@BOTH_LOOPS
def test_every_message_is_counted_and_the_close_is_clean(load_against, rate):
    messages, ends = [], []

    async def note(peer):
        async for message in peer:
            messages.append(message)
            await peer.send(message)
        ends.append((peer.path, peer.request_headers["Origin"], peer.close_code))

    flags = {"path": "/a?b", "header": "Origin: http://page.test", "size": 300, "connections": 2}
    report = report_of(load_against(note, rate=rate, **flags))
    assert (report["requests"], report["size"], report["errors"]) == (len(messages), 300, 0)
    assert {len(message) for message in messages} == {300}
    assert not rate or report["requests"] == 20
    wait_until(lambda: len(ends) == 2, lambda: f"two clean closes, and not {ends}")
    assert ends == [("/a?b", "http://page.test", 1000)] * 2


def test_a_reply_may_come_in_fragments_and_after_a_ping(load_against):
    async def in_pieces(peer):
        async for message in peer:
            await (await peer.ping())
            await peer.send([message[:1], message[1:]])

    assert report_of(load_against(in_pieces))["requests"] > 0


def test_a_message_may_be_larger_than_the_usual_limit(load_against):
    assert report_of(load_against(echo, size=17 * MIB, duration="1ms"))["requests"] == 1


FAULTS = {
    "wrong byte at offset 63 of reply 3": lambda peer, sent: peer.send(
        sent[:-1] + bytes([sent[-1] ^ 1])
    ),
    "reply 3 has 63 bytes, but the message had 64": lambda peer, sent: peer.send(sent[:-1]),
    "reply 3 has 128 bytes": lambda peer, sent: peer.send(sent * 2),
    "reply 3 is text": lambda peer, sent: peer.send("a" * len(sent)),
    'with code 1013: "too\\nbusy"': lambda peer, sent: peer.close(1013, "too\nbusy"),
}


@BOTH_LOOPS
@pytest.mark.parametrize("complaint", FAULTS)
def test_a_wrong_reply_is_found(load_against, complaint, rate):
    run = load_against(partial(spoil_the_third, FAULTS[complaint]), rate=rate, duration="5min")
    assert complaint in complaint_of(run)
    report = report_of(run, exit_code=1)
    assert (report["requests"], report["errors"]) == (2, 1)


def test_a_server_that_does_not_upgrade_is_an_error(python_server, load):
    port = python_server(HttpMock(lambda request: reply(404))).port
    assert "404" in complaint_of(load(port, scheme="ws"))


def test_an_upgrade_that_is_never_answered_times_out(python_server, load):
    run = load(python_server(receive_to_end).port, scheme="ws", timeout="200ms")
    assert "handshake" in complaint_of(run)
