"""pinshard-echo --mode udp, as Python's sockets see it."""

import os
import signal
import socket

import pytest

from harness.admin import Admin
from harness.programs import ECHO
from harness.waiting import PATIENCE_S

UDP_ECHO = (ECHO, "--mode", "udp")


@pytest.fixture
def connect(cleanup):
    """The socket is connected, so it hears only an answer from the address that it asked."""

    def make(server, host="127.0.0.1"):
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        client = cleanup.enter_context(socket.socket(family, socket.SOCK_DGRAM))
        client.settimeout(PATIENCE_S)
        client.connect((host, server.port))
        return client

    return make


def expect_echo(client, message=b"hello"):
    client.send(message)
    assert client.recv(70_000) == message


@pytest.mark.parametrize(
    "listen, hosts",
    [
        ("127.0.0.1:0", ["127.0.0.1"]),
        ("[::1]:0", ["::1"]),
        ("0.0.0.0:0", ["127.0.0.1", "127.0.0.2"]),
        (":0", ["127.0.0.1", "127.0.0.2", "::1"]),
    ],
)
def test_every_size_comes_back_from_the_address_that_was_asked(serve, connect, listen, hosts):
    server = serve(*UDP_ECHO, listen=listen)
    for host in hosts:
        client = connect(server, host)
        for size in (0, 1, 1472, 1473, 65_507, 0):
            expect_echo(client, os.urandom(size))


def test_a_datagram_that_only_ipv6_can_carry_is_dropped_and_counted(serve, connect):
    server = serve(*UDP_ECHO, "--admin", "0", listen="[::1]:0")
    client = connect(server, "::1")
    client.send(bytes(65_508))
    expect_echo(client)
    assert Admin(server).total("pinshard_datagram_drops_total") == 1


def test_it_is_healthy_and_counts_its_datagrams(serve, connect):
    server = serve(*UDP_ECHO, "--admin", "0", "--work", "100us")
    admin = Admin(server)
    assert admin.get("/health")[0] == 200
    for _ in range(20):
        expect_echo(connect(server))
    for name in ("datagrams_received", "datagrams_sent", "requests"):
        admin.await_total(f"pinshard_{name}_total", 20)


def test_a_drain_cuts_off_a_handler_that_takes_too_long(serve, connect):
    server = serve(*UDP_ECHO, "--admin", "0", "--wait", "600s", "--drain-timeout", "50ms")
    connect(server).send(b"hello")
    Admin(server).await_total("pinshard_datagrams_received_total", 1)
    assert "cut off 1 datagram handler that had not finished after 50ms" in server.stop().log


def test_a_second_server_on_the_port_fails_and_names_it(serve, launch_server, connect):
    first = serve(*UDP_ECHO)
    second = launch_server(*UDP_ECHO, listen=f"127.0.0.1:{first.port}")
    assert f"UDP port {first.port} is in use" in second.expect_complaint(1)
    expect_echo(connect(first))


def test_a_path_is_refused(launch_server, tmp_path):
    server = launch_server(*UDP_ECHO, listen=f"unix:{tmp_path}/socket")
    assert "UDP needs a host and a port" in server.expect_complaint(1)


@pytest.mark.needs("openssl")
def test_a_certificate_is_refused(launch_server, authority):
    server = launch_server(*UDP_ECHO, *authority.issue().flags)
    assert "--mode udp has no TLS" in server.expect_complaint(1)


def test_a_restart_is_refused_and_the_process_serves_on(serve, connect):
    """Even on port 0, where a successor could bind a port of its own."""
    server = serve(*UDP_ECHO)
    server.send_signal(signal.SIGUSR2)
    server.expect_log("a UDP server cannot be restarted in place")
    expect_echo(connect(server))
