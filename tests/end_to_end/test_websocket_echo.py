"""pinshard-echo --mode ws, against the websockets package."""

import asyncio
import http.client
import os
import signal
import time
from contextlib import closing

import pytest
import websockets

from harness.programs import ECHO
from harness.waiting import PATIENCE_S
from harness.websocket_clients import OPTIONS, connect, read_to_end, run

MIB = 1 << 20


async def expect_echoes(connecting):
    messages = ["", b"", "grüß dich \U0001f30d", "x" * 70_000]
    messages += [os.urandom(size) for size in (125, 126, 65_535, 65_536, 3 * MIB)]
    async with connecting as client:
        for message in messages:
            await client.send(message)
            assert await client.recv() == message
        await client.send(["in ", "three ", "pieces"])
        assert await client.recv() == "in three pieces"
        await (await client.ping(b"there?"))
    assert client.close_code == 1000


async def expect_echoes_at(server, *path, **options):
    await expect_echoes(connect(server, *path, **options))


def test_text_comes_back_as_text_and_binary_as_binary_on_any_path(serve):
    server = serve(ECHO, "--mode", "ws")
    run(expect_echoes_at(server, "/any/path?at=all", origin="https://elsewhere.example"))


@pytest.mark.needs("openssl")
def test_it_echoes_over_tls(serve, authority):
    server = serve(ECHO, "--mode", "ws", *authority.issue().flags)
    run(expect_echoes_at(server, scheme="wss", ssl=authority.client_context()))


def test_it_echoes_over_a_unix_socket(launch_server, tmp_path):
    path = str(tmp_path / "ws")
    launch_server(ECHO, "--mode", "ws", listen=f"unix:{path}").expect_log("listening on unix:")

    async def talk():
        await expect_echoes(websockets.unix_connect(path, **OPTIONS))

    run(talk())


@pytest.mark.parametrize("flags, limit", [([], 16 * MIB), (["--websocket-message-limit", 9], 9)])
def test_a_message_over_the_limit_closes_with_1009_and_logs_nothing(serve, flags, limit):
    server = serve(ECHO, "--mode", "ws", *flags)
    log_before = server.log

    async def talk():
        async with connect(server) as client:
            await client.send(bytes(limit))
            assert await client.recv() == bytes(limit)
            try:
                await client.send(bytes(limit + 1))
            except websockets.ConnectionClosed:
                pass  # the answer came before all of it had left
            assert await read_to_end(client) == ([], 1009)

    run(talk())
    assert "WebSocket" not in server.stop().log.removeprefix(log_before)


def test_each_message_waits_and_works_as_the_flags_say(serve):
    server = serve(ECHO, "--mode", "ws", "--wait", "50ms", "--work", "30ms")

    async def talk():
        async with connect(server) as client:
            began = time.monotonic()
            await client.send("slowly")
            assert await client.recv() == "slowly"
            assert time.monotonic() - began >= 0.08

    run(talk())


def test_a_drain_closes_silent_and_busy_clients_with_1001(serve):
    server = serve(ECHO, "--mode", "ws", "--drain-timeout", "1h")

    async def keep_talking(client):
        with pytest.raises(websockets.ConnectionClosed):
            while True:
                await client.send("still here")
                await client.recv()

    async def talk():
        async with connect(server) as silent, connect(server) as busy:
            server.send_signal(signal.SIGTERM)
            await asyncio.gather(keep_talking(busy), silent.wait_closed())
            assert (silent.close_code, busy.close_code) == (1001, 1001)

    run(talk())
    server.expect_exit(0)


def send_together(client, texts):
    """In one segment. Their mask is all zeros."""
    frames = [bytes([0x81, 0x80 | len(text), 0, 0, 0, 0]) + text.encode() for text in texts]
    client.transport.write(b"".join(frames))


def test_a_drain_answers_the_messages_that_have_come(serve):
    server = serve(ECHO, "--mode", "ws", "--wait", "20ms", "--drain-timeout", "1h")
    texts = [str(number) for number in range(70)]  # over a second's work

    async def talk():
        async with connect(server) as client:
            send_together(client, texts)
            assert await client.recv() == texts[0]
            server.send_signal(signal.SIGTERM)
            assert await read_to_end(client) == (texts[1:], 1001)

    run(talk())
    server.expect_exit(0)


def test_a_drain_closes_a_client_that_always_has_more_on_its_way(serve):
    server = serve(ECHO, "--mode", "ws", "--wait", "5ms", "--drain-timeout", "1h")

    async def talk():
        async with connect(server) as client:
            send_together(client, "abcdefgh")
            server.send_signal(signal.SIGTERM)
            with pytest.raises(websockets.ConnectionClosed):
                while True:
                    await client.send(await client.recv())
        assert client.close_code == 1001

    run(talk())
    server.expect_exit(0)


def test_a_drain_closes_clients_whose_messages_are_not_taken(serve):
    server = serve(ECHO, "--mode", "ws", "--wait", "1h", "--drain-timeout", "1h")

    async def talk():
        async with connect(server) as one_unread, connect(server) as two_unread:
            send_together(one_unread, "ab")
            send_together(two_unread, "abc")
            server.send_signal(signal.SIGTERM)
            assert await read_to_end(one_unread) == ([], 1001)
            assert await read_to_end(two_unread) == ([], 1001)

    run(talk())
    server.send_signal(signal.SIGTERM)  # the handlers would wait out their hour
    server.expect_exit(128 + signal.SIGTERM)


def test_a_plain_request_is_told_to_upgrade(serve):
    server = serve(ECHO, "--mode", "ws")
    with closing(http.client.HTTPConnection(server.host, server.port, PATIENCE_S)) as client:
        client.request("GET", "/")
        reply = client.getresponse()
        assert (reply.status, reply.getheader("Upgrade")) == (426, "websocket")
