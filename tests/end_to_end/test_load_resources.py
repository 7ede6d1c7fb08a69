"""How `pinshard load` copes with the limits on ports and on open files."""

import pytest

from harness import confinement
from harness.load_results import complaint_of, report_of
from harness.programs import ECHO


@pytest.fixture
def load_with_20_ports(serve, load):
    """Drives an echo server in a network where each source address has only 20 ports."""
    network = confinement.own_network(local_ports=range(40_000, 40_020))
    server = serve(ECHO, listen="127.0.0.1:7070", under=network)
    return lambda **flags: load(server.port, under=confinement.network_of(server), **flags)


def test_connections_come_from_the_given_source(python_server, load):
    sources = []

    def note_and_echo(peer):
        sources.append(peer.getpeername()[0])
        while data := peer.recv(1024):
            peer.sendall(data)

    run = load(python_server(note_and_echo).port, connections=4, rate=100, source="127.0.0.9")
    run.expect_exit(0)
    assert sources == ["127.0.0.9"] * 4


def test_on_loopback_it_finds_more_sources_when_the_ports_run_out(load_with_20_ports):
    report = report_of(load_with_20_ports(connections=150, rate=750))
    assert (report["connections"], report["requests"]) == (150, 150)


def test_it_moves_through_the_given_sources_as_their_ports_run_out(load_with_20_ports):
    run = load_with_20_ports(connections=50, rate=250, source="127.0.0.5,127.0.0.6,127.0.0.7")
    assert report_of(run)["requests"] == 50


def test_when_the_given_sources_run_out_it_asks_for_more(load_with_20_ports):
    run = load_with_20_ports(connections=50, source="127.0.0.5,127.0.0.6")
    assert "give more addresses with --source" in complaint_of(run)


def test_too_few_open_files_is_found_before_any_connection(python_server, load):
    peers = []
    run = load(python_server(peers.append).port, connections=500, under=confinement.open_files(256))
    line = complaint_of(run)
    assert "open files is 256, too low for 500 connections" in line and "ulimit -n" in line
    assert peers == []


def test_it_raises_its_own_soft_limit_on_open_files(serve, load):
    limit = confinement.open_files(hard=1000, soft=100)
    assert report_of(load(serve(ECHO).port, connections=300, under=limit))["connections"] == 300
