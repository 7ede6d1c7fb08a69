"""The chat example, against the websockets package. tests/dashboard has it in a browser."""

import asyncio
import gc
import resource
import signal

import pytest
import websockets

from harness.admin import Admin
from harness.programs import CHAT
from harness.waiting import PATIENCE_S
from harness.websocket_clients import connect, read_to_end, run


@pytest.fixture
def chat(serve):
    """It sheds nothing, or a slow machine might answer a crowd of handshakes with 503."""
    return lambda *flags: serve(CHAT, "--shed-delay", 0, *flags)


@pytest.fixture
def many_descriptors(cleanup):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    cleanup.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
    # Walking so many clients again and again would take most of the test's time.
    gc.disable()
    cleanup.callback(gc.enable)


async def join_all(server, rooms):
    clients = []
    for first in range(0, len(rooms), 200):
        batch = [
            connect(server, f"/rooms/{room}", compression=None) for room in rooms[first:][:200]
        ]
        clients += await asyncio.gather(*batch)
    return clients


async def close_all(clients):
    await asyncio.gather(*(client.close() for client in clients))


async def refusal_of(connecting):
    with pytest.raises(websockets.InvalidStatusCode) as refused:
        await connecting
    return refused.value.status_code


def test_ten_thousand_subscribers_on_two_shards_miss_nothing(chat, many_descriptors):
    server = chat("--shards", 2, "--admin", 0)
    scripts = [[f"{speaker} says {number}" for number in range(3)] for speaker in "ab"]

    async def speak(client, script):
        for line in script:
            await client.send(line)

    async def talk():
        clients = await join_all(server, ["hall"] * 10_000)
        await asyncio.gather(*map(speak, clients, scripts))
        for client in clients:
            heard = [await client.recv() for _ in range(6)]
            assert [[line for line in heard if line in script] for script in scripts] == scripts
        await close_all(clients)
        assert {client.close_code for client in clients} == {1000}

    run(talk(), 5 * PATIENCE_S)
    opened = [shard["counters"]["websockets_opened"] for shard in Admin(server).stats()["shards"]]
    assert sum(opened) == 10_000 and min(opened) > 1000


@pytest.mark.parametrize("speakers, each", [(600, 1), (200, 5)])
def test_a_listener_hears_a_crowd_that_speaks_at_once(chat, many_descriptors, speakers, each):
    server = chat("--shards", 1)
    scripts = [[f"{speaker} says {n}" for n in range(each)] for speaker in range(speakers)]

    async def talk():
        listener, *crowd = await join_all(server, ["hall"] * (1 + speakers))
        server.send_signal(signal.SIGSTOP)  # so that it finds every line in one turn
        for client, script in zip(crowd, scripts):
            client.transport.pause_reading()
            for line in script:
                await client.send(line)
        server.send_signal(signal.SIGCONT)
        heard = [await listener.recv() for _ in range(speakers * each)]
        assert sorted(heard) == sorted(sum(scripts, []))
        for client in crowd:
            client.transport.abort()
        await listener.close()

    run(talk(), 5 * PATIENCE_S)


def test_a_line_stays_in_its_room(chat):
    server = chat("--shards", 2)

    async def talk():
        clients = await join_all(server, ["one", "two"])
        for client, line in zip(clients, ["first", "second"]):
            await client.send(line)
            assert await client.recv() == line
        await close_all(clients)

    run(talk())


def test_one_who_never_reads_holds_up_nobody_and_is_told_why_it_was_dropped(chat):
    server = chat("--shards", 2, "--kernel-send-buffer", "64KiB")
    lines = [f"{number:04}" * 1000 for number in range(1500)]
    narrow = server.connect(kernel_buffers=65_536)

    async def talk():
        stalled = await connect(server, "/rooms/hall", sock=narrow)
        stalled.transport.pause_reading()
        speaker, listener = await join_all(server, ["hall"] * 2)
        for line in lines:
            await speaker.send(line)
            assert (await speaker.recv(), await listener.recv()) == (line, line)

        stalled.transport.resume_reading()
        heard, code = await read_to_end(stalled)
        assert code == 1008
        assert 0 < len(heard) < len(lines) and heard == lines[: len(heard)]
        await close_all([speaker, listener])

    run(talk(), 5 * PATIENCE_S)


@pytest.mark.parametrize(
    "message, code", [("x" * 4097, 1009), (b"bytes", 1003)], ids=["long", "binary"]
)
def test_only_short_text_is_taken(chat, message, code):
    server = chat()

    async def talk():
        async with connect(server, "/rooms/hall") as client:
            await client.send(message)
            assert await read_to_end(client) == ([], code)

    run(talk())


def test_rooms_are_limited_and_an_empty_one_makes_room(chat, many_descriptors):
    server = chat("--shards", 1)

    async def talk():
        assert await refusal_of(connect(server, "/rooms/" + "x" * 65)) == 400
        clients = await join_all(server, range(1000))
        assert await refusal_of(connect(server, "/rooms/more")) == 503
        clients += await join_all(server, [7])
        await clients[0].close()
        await close_all(clients + await join_all(server, ["more"]))

    run(talk())


def test_a_page_of_another_site_may_not_join(chat):
    server = chat()

    async def talk():
        assert await refusal_of(connect(server, "/rooms/a", origin="http://other.example")) == 403

    run(talk())
