"""The soak's peers excuse only what a server may do, as small servers with one habit each show."""

import asyncio
import random
import re
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from bench.c10k.failure import Failure
from bench.c10k.scenarios import soak
from bench.c10k.soak import crowd, messages, peer, visits
from harness.waiting import PATIENCE_S

VISITS = {each.behave: each for each in (*visits.VISITS, *visits.SURGE)}
# As limits on a delay, these leave nothing to the machine's speed.
ALWAYS_PASSED, NEVER_PASSED = 0, 3600
# Enough for each way of a visit to be chosen.
SEEDS = range(12)


def meet(habit, act, *, restarts=0, kept=1):
    """Lets a crowd `act` on a server that has `habit` on every port, and returns its counts."""

    async def converse(reader, writer):
        with closing(writer), suppress(ConnectionError, asyncio.IncompleteReadError):
            await habit(reader, writer)

    async def run():
        async with await asyncio.start_server(converse, "127.0.0.1", 0) as server:
            port = server.sockets[0].getsockname()[1]
            ports = dict.fromkeys((*visits.BOTH, *visits.IMPATIENT_BOTH), port)
            mock = SimpleNamespace(name="a mock", ports=ports, seen=Counter())
            mock.restarts_begun = restarts
            with closing(
                crowd.Crowd(mock, kept, round_s=1, seed=1, patience_s=PATIENCE_S)
            ) as peers:
                await act(peers)
            return mock.seen

    return asyncio.run(run())


def visiting(behave, port, seeds=(0,)):
    async def act(peers):
        for seed in seeds:
            await peers._visit_once(VISITS[behave], port, random.Random(seed))

    return act


def saying(words):
    async def habit(reader, writer):
        await reader.read(1 << 16)
        await asyncio.sleep(0.15)  # As the real server does before a 408.
        writer.write(words)

    return habit


def echoing(*, after_each=b"", at_the_end=b""):
    async def habit(reader, writer):
        while data := await reader.read(1 << 16):
            writer.write(data + after_each)
        writer.write(at_the_end)

    return habit


async def answer(reader, writer, ending):
    head = await reader.readuntil(b"\r\n\r\n")
    body = await reader.readexactly(int(re.search(rb"Length: (\d+)", head)[1]))
    fields = f" GMT\r\nContent-Type: {messages.JUST_BYTES}\r\nContent-Length: {len(body)}\r\n"
    start = b"HTTP/1.1 200 OK\r\nDate: " + messages.SOME_DATE
    writer.write(start + fields.encode() + ending + body)


async def close_at_once(reader, writer):
    pass


AWAIT_A_408 = visiting(visits.fall_silent_mid_request, "impatient HTTP")


@pytest.mark.parametrize("restarts", [0, 1])
def test_nothing_excuses_a_response_that_is_cut_off(monkeypatch, restarts):
    monkeypatch.setattr(peer, "IMPATIENCE_S", ALWAYS_PASSED)
    monkeypatch.setattr(peer, "DRAINABLE_SILENCE_S", ALWAYS_PASSED)
    with pytest.raises(Failure, match="a lost reply"):
        meet(saying(b"HTTP/1.1 408 Req"), AWAIT_A_408, restarts=restarts)


def test_an_impatient_port_owes_a_punctual_peer_its_408(monkeypatch):
    monkeypatch.setattr(peer, "IMPATIENCE_S", NEVER_PASSED)
    with pytest.raises(Failure, match="a lost reply"):
        meet(saying(b""), AWAIT_A_408)


def test_only_an_impatient_port_may_drop_a_late_peer_and_that_is_counted(monkeypatch):
    monkeypatch.setattr(peer, "IMPATIENCE_S", ALWAYS_PASSED)
    assert meet(saying(b""), AWAIT_A_408) == Counter(connections=1, late=1)
    with pytest.raises(Failure, match="a lost reply"):
        meet(saying(b""), visiting(visits.fall_silent_mid_request, "HTTP"))


@pytest.mark.parametrize("seed", [0, 1], ids=["from the start", "after an echo"])
def test_a_silence_must_last_before_it_is_ended(monkeypatch, seed):
    async def echo_once(reader, writer):
        if random.Random(seed).random() < 0.5:
            writer.write(await reader.readexactly(visits.ONE_PACKET_BYTES))

    monkeypatch.setattr(peer, "IMPATIENCE_S", NEVER_PASSED)
    with pytest.raises(Failure, match="before any timeout"):
        meet(echo_once, visiting(visits.fall_silent, "impatient TCP", [seed]))


def test_a_reader_that_stops_must_not_be_dropped_at_once(monkeypatch):
    monkeypatch.setattr(peer, "IMPATIENCE_S", NEVER_PASSED)
    with pytest.raises(Failure, match="before any timeout"):
        meet(close_at_once, visiting(visits.stop_reading, "impatient TCP"))


def test_bytes_that_come_with_the_last_reply_are_wrong():
    with pytest.raises(Failure, match="a wrong byte .*EXTRA"):
        meet(echoing(after_each=b"EXTRA"), crowd.Crowd.call_the_roll)


@pytest.mark.parametrize("behave", [visits.talk_briefly, visits.pipeline, visits.write_slowly])
def test_some_visitors_stay_to_see_the_end(behave):
    act = visiting(behave, "TCP", SEEDS)
    assert meet(echoing(), act)[VISITS[behave].name] == len(SEEDS)
    with pytest.raises(Failure, match="a wrong byte .*EXTRA.* in place of 'the end'"):
        meet(echoing(at_the_end=b"EXTRA"), act)


def test_some_kept_connections_see_the_end_when_replaced():
    async def act(peers):
        await peers.call_the_roll()
        for seed in SEEDS:
            await peers._use_kept(0, random.Random(seed), then_replace=True)

    with pytest.raises(Failure, match="a wrong byte .*EXTRA"):
        meet(echoing(at_the_end=b"EXTRA"), act)


def test_some_kept_connections_see_the_end_when_dismissed(monkeypatch):
    async def act(peers):
        await peers.call_the_roll()
        await peers.dismiss()

    monkeypatch.setattr(crowd, "BOTH", ("TCP",))
    with pytest.raises(Failure, match="a wrong byte .*EXTRA"):
        meet(echoing(at_the_end=b"EXTRA"), act, kept=len(SEEDS))


def test_the_end_must_follow_a_reply_that_announces_it():
    async def go_on(reader, writer):
        await answer(reader, writer, messages.CLOSING)
        await asyncio.sleep(0.05)
        writer.write(b"EXTRA")

    with pytest.raises(Failure, match="a wrong byte .*EXTRA"):
        meet(go_on, visiting(visits.hog_a_shard, "HTTP"), restarts=1)


def test_a_handler_that_lingers_owes_no_end():
    async def linger(reader, writer):
        await answer(reader, writer, messages.CLOSING)
        await reader.read()

    assert meet(linger, visiting(visits.abandon_a_handler, "HTTP"), restarts=1)["drained"] == 1


def test_a_drained_connection_is_replaced_by_one_that_has_carried_an_echo(monkeypatch):
    endings = [messages.CLOSING, messages.CLOSING, messages.STAYING]

    async def drain_twice(reader, writer):
        await answer(reader, writer, endings.pop(0))

    monkeypatch.setattr(crowd, "BOTH", ("HTTP",))
    seen = meet(drain_twice, crowd.Crowd.call_the_roll, restarts=1)
    assert (seen["connections"], seen["drained"], seen["replies"]) == (3, 2, 3)


def test_kept_connections_speak_between_any_two_restarts_but_let_a_drain_end():
    options = soak.Options(Path())
    round_s = soak.Soak(options, None, None)._restarted.round_s
    assert 1.5 * round_s < 0.5 * options.restart_seconds
    assert 0.5 * round_s > 1
