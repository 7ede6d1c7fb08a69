"""`pinshard load` catches each way in which a server can be wrong, and exits 1 with one line."""

import socket
import threading

import pytest

from harness.clients import MIB, receive_exactly, receive_to_end
from harness.load_results import complaint_of, report_of
from harness.waiting import PATIENCE_S

SIZE = 64

# A run ends once all of its connections have failed, so none takes this long.
UNTIL_IT_FAILS = {"duration": "5min", "shards": 1}


def replying(make_reply, size=SIZE):
    """A server that answers with `make_reply(requests so far)`."""

    def behaviour(peer):
        requests = []
        while len(request := receive_exactly(peer, size)) == size:
            requests.append(request)
            peer.sendall(make_reply(requests))

    return behaviour


def with_wrong_byte(data, offset):
    return data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :]


@pytest.mark.parametrize("rate", [False, 100], ids=["closed loop", "open loop"])
def test_one_wrong_bit_is_found_and_placed(python_server, load, rate):
    def spoil_the_third(requests):
        return with_wrong_byte(requests[-1], 10) if len(requests) == 3 else requests[-1]

    run = load(python_server(replying(spoil_the_third)).port, rate=rate, **UNTIL_IT_FAILS)
    assert "wrong byte at offset 10 of reply 3" in complaint_of(run)
    report = report_of(run, exit_code=1)
    assert (report["requests"], report["errors"]) == (2, 1)


def test_the_last_byte_of_a_large_reply_is_checked(python_server, load):
    server = python_server(replying(lambda requests: with_wrong_byte(requests[-1], MIB - 1), MIB))
    run = load(server.port, size=MIB, **UNTIL_IT_FAILS)
    assert f"wrong byte at offset {MIB - 1} of reply 1" in complaint_of(run)


def test_a_stale_reply_is_wrong(python_server, load):
    run = load(python_server(replying(lambda requests: requests[0])).port, **UNTIL_IT_FAILS)
    assert "of reply 2" in complaint_of(run)


def test_replies_swapped_between_connections_are_wrong(python_server, load):
    both = []
    both_have_asked = threading.Barrier(2, timeout=PATIENCE_S)

    def answer_the_other(peer):
        mine = receive_exactly(peer, SIZE)
        both.append(mine)
        both_have_asked.wait()
        peer.sendall(both[1 - both.index(mine)])
        receive_to_end(peer)

    run = load(python_server(answer_the_other).port, connections=2, **UNTIL_IT_FAILS)
    assert "2 connections failed; the first: wrong byte" in complaint_of(run)


def test_surplus_bytes_are_wrong(python_server, load):
    server = python_server(replying(lambda requests: requests[-1] + b"!"))
    run = load(server.port, **UNTIL_IT_FAILS)
    assert "the server sent more bytes than it was given" in complaint_of(run)


def test_a_server_that_closes_in_the_middle_of_a_reply_fails(python_server, load):
    server = python_server(lambda peer: peer.sendall(receive_exactly(peer, SIZE)[:-1]))
    run = load(server.port, **UNTIL_IT_FAILS)
    assert "the server closed the connection" in complaint_of(run)


def test_a_shard_without_connections_does_not_prolong_a_run_that_has_failed(python_server, load):
    server = python_server(lambda peer: None)
    run = load(server.port, connections=1, shards=2, duration="15s")
    assert report_of(run, exit_code=1)["seconds"] < 15


def test_a_refused_connection_names_the_address_and_the_remedy(load):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        port = not_listening.getsockname()[1]
        run = load(port, connections=100)
        line = complaint_of(run)
    assert f"127.0.0.1:{port}: Connection refused: check that the server is running" in line
    assert report_of(run, exit_code=1)["connections"] == 0


def test_a_silent_server_fails_and_its_debts_count_as_latency(python_server, load):
    run = load(python_server(receive_to_end).port, rate=100, timeout="2s")
    assert "replies were still missing 2s after the end" in complaint_of(run)
    report = report_of(run, exit_code=1)
    assert (report["requests"], report["unanswered"]) == (0, 20)
    assert report["latency_us"]["p50"] > 1_900_000
