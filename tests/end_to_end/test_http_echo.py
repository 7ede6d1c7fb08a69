"""pinshard-echo --mode http, against Python's own HTTP client."""

import http.client
import os
from contextlib import closing

import pytest

from harness.programs import ECHO
from harness.waiting import PATIENCE_S


@pytest.fixture
def client(serve, cleanup):
    server = serve(ECHO, "--mode", "http")
    connection = http.client.HTTPConnection(server.host, server.port, timeout=PATIENCE_S)
    return cleanup.enter_context(closing(connection))


def ask(client, *request, **options):
    client.request(*request, **options)
    reply = client.getresponse()
    return reply, reply.read()


def test_plaintext_is_a_greeting_on_a_connection_that_stays_open(client):
    reply, body = ask(client, "GET", "/plaintext")
    assert (reply.status, reply.getheader("Content-Type")) == (200, "text/plain")
    assert body == b"Hello, World!"
    first_socket = client.sock
    assert ask(client, "HEAD", "/plaintext")[0].getheader("Content-Length") == "13"
    assert client.sock is first_socket


@pytest.mark.parametrize("size", [0, 1, 20_000_000])
def test_any_other_request_gets_its_body_back_with_its_length(client, size):
    sent = os.urandom(size)
    reply, body = ask(client, "PUT", "/plaintext", body=sent)
    assert reply.getheader("Content-Length") == str(size)
    assert body == sent


def test_a_body_in_chunks_comes_back_in_chunks(client):
    pieces = [os.urandom(size) for size in (1, 100_000, 17)]
    reply, body = ask(client, "POST", "/", body=iter(pieces))
    assert reply.getheader("Transfer-Encoding") == "chunked"
    assert body == b"".join(pieces)


def test_a_request_that_has_begun_is_answered_after_the_signal_to_stop(serve):
    server = serve(ECHO, "--mode", "http", "--wait", "200ms")
    connection = server.connect()
    connection.sendall(b"GET /plaintext HTTP/1.1\r\nHost: here\r\n\r\n" * 2)
    with connection.makefile("rb") as replies:
        assert replies.readline().startswith(b"HTTP/1.1 200")
        server.stop()
        assert replies.read().count(b"Hello, World!") == 2
