"""A signal drains a server, and neither a peer nor a timeout can hold it for ever."""

import signal
import time

import pytest

from harness.clients import KIB, echoes, receive_to_end, send_until_blocked
from harness.programs import ECHO

SMALL_BUFFER = 32 * KIB
with_each_signal = pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=repr)


def begin_drain(server, number=signal.SIGTERM):
    """Returns once the server has acted on the signal, which an idle client sees as the end."""
    witness = server.connect()
    assert echoes(witness)
    server.send_signal(number)
    assert receive_to_end(witness) == b""


@with_each_signal
def test_a_signal_ends_idle_connections_and_exits_0(serve, number):
    server = serve(ECHO, "--drain-timeout", "1h")
    clients = [server.connect() for _ in range(8)]
    assert all(map(echoes, clients))
    server.stop(number)
    assert [receive_to_end(client) for client in clients] == [b""] * 8
    assert "warning" not in server.log


def test_a_drain_waits_for_a_slow_reader_to_get_what_it_is_owed(serve):
    server = serve(ECHO, "--drain-timeout", "1h")
    slow = server.connect(kernel_buffers=SMALL_BUFFER)
    sent = send_until_blocked(slow)
    begin_drain(server)
    assert server.is_running()

    received = receive_to_end(slow)
    server.expect_exit(0)
    assert len(received) > 4 * SMALL_BUFFER
    is_what_was_sent = sent.startswith(received)
    assert is_what_was_sent


@with_each_signal
def test_a_second_signal_exits_at_once(serve, number):
    server = serve(ECHO, "--drain-timeout", "1h")
    send_until_blocked(server.connect(kernel_buffers=SMALL_BUFFER))
    begin_drain(server, number)
    server.send_signal(number)
    server.expect_exit(128 + number)


def test_the_drain_timeout_resets_a_peer_that_never_reads(serve):
    server = serve(ECHO, "--drain-timeout", "300ms")
    stuck = server.connect(kernel_buffers=SMALL_BUFFER)
    send_until_blocked(stuck)
    signalled = time.monotonic()
    server.stop()
    assert time.monotonic() - signalled >= 0.3
    assert "cut off 1 connection that had not finished after 300ms" in server.log
    with pytest.raises(ConnectionResetError):
        receive_to_end(stuck)
