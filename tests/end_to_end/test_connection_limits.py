"""What a server does about peers that are silent, greedy or too many."""

import resource
import time
from pathlib import Path

import pytest

from harness import confinement
from harness.clients import (
    KIB,
    MIB,
    echoes,
    has_input,
    receive_exactly,
    receive_line,
    receive_to_end,
    send_until_blocked,
)
from harness.processes import WITHOUT_DESCRIPTORS
from harness.programs import ECHO, SAMPLE_APP
from harness.threads import shards_of
from harness.waiting import PATIENCE_S


def largest_kernel_buffer(setting):
    return int(Path("/proc/sys/net/ipv4", setting).read_text().split()[-1])


def cpu_seconds_in_one_second(server):
    before = sum(shard.cpu_seconds for shard in shards_of(server))
    time.sleep(1)
    return sum(shard.cpu_seconds for shard in shards_of(server)) - before


def test_the_idle_timeout_drops_a_silent_peer_and_spares_an_older_busy_one(serve):
    server = serve(ECHO, "--idle-timeout", "2s")
    busy = server.connect()
    began = time.monotonic()
    silent = server.connect()
    while not has_input(silent, within_s=0.02):
        assert echoes(busy)
        assert time.monotonic() - began < PATIENCE_S
    assert time.monotonic() - began > 1.9
    assert receive_to_end(silent) == b""
    assert echoes(busy)


def test_a_client_over_the_limit_waits_until_another_leaves(serve):
    server = serve(ECHO, "--max-connections", 3)
    inside = [server.connect() for _ in range(3)]
    waiting = server.connect()
    waiting.sendall(b"my turn\n")
    server.expect_log("at the limit of 3 connections.*raise --max-connections")
    assert all(map(echoes, inside))
    assert not has_input(waiting, within_s=0.3)

    inside[1].close()
    assert receive_line(waiting) == "my turn"


def test_a_peer_that_never_reads_is_held_back_and_others_do_not_notice(serve):
    server = serve(ECHO, "--shards", 1)
    greedy = server.connect(kernel_buffers=64 * KIB)
    bound = largest_kernel_buffer("tcp_rmem") + largest_kernel_buffer("tcp_wmem") + 4 * MIB
    sent = send_until_blocked(greedy, most=2 * bound)
    assert len(sent) < bound
    assert echoes(server.connect())
    nothing_was_lost = receive_exactly(greedy, len(sent)) == sent
    assert nothing_was_lost


def test_the_soft_limit_on_open_files_is_raised_to_the_hard_one(serve):
    server = serve(ECHO, "--shards", 2, under=confinement.open_files(hard=1000, soft=50))
    assert resource.prlimit(server.pid, resource.RLIMIT_NOFILE) == (1000, 1000)
    assert all(echoes(server.connect()) for _ in range(100))


@pytest.mark.parametrize(
    "command, warning",
    [
        pytest.param([ECHO], r"at the limit of \d+ connections", id="stopped by its own count"),
        pytest.param(
            [SAMPLE_APP, "--hoard-files", 90],
            "Too many open files.*raise ulimit -n",
            id="stopped by the kernel",
        ),
    ],
)
def test_256_clients_get_through_128_open_files_without_spinning(serve, command, warning):
    limit = confinement.open_files(128)
    server = serve(*command, "--shards", 2, under=limit, env=WITHOUT_DESCRIPTORS)
    clients = [server.connect() for _ in range(256)]
    for number, client in enumerate(clients):
        client.sendall(f"client {number}\n".encode())
    server.expect_log(warning)
    assert receive_line(clients[0]) == "client 0"
    assert cpu_seconds_in_one_second(server) < 0.15
    assert echoes(clients[0])
    assert not has_input(clients[-1])

    clients[0].close()
    for number, client in enumerate(clients[1:], start=1):
        assert receive_line(client) == f"client {number}"
        client.close()
    assert server.stop().log.count("ulimit -n") == 1
