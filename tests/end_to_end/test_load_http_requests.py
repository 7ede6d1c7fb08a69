"""What `pinshard load` sends to an http:// target."""

from collections import Counter

import pytest

from harness.clients import MIB, has_input, receive_exactly
from harness.http_mock import HttpMock, read_request, reply
from harness.load_results import report_of
from harness.programs import ECHO
from harness.waiting import PATIENCE_S

# Over the usual 200 ms.
ONE_REQUEST = {"rate": 5}


@pytest.fixture
def sent_by(python_server, load_http):
    """Gives the requests that a run with these flags sent."""

    def run(**flags):
        mock = HttpMock()
        report = report_of(load_http(python_server(mock).port, **flags))
        assert report["requests"] == len(mock.requests)
        return mock.requests

    return run


@pytest.mark.parametrize(
    "path, target", [("", "/"), ("/a%20b?c=d#part", "/a%20b?c=d"), ("?c=/d", "/?c=/d")]
)
def test_the_target_gives_the_path_and_the_host(python_server, load_http, path, target):
    mock = HttpMock()
    port = python_server(mock).port
    load_http(port, host="localhost", path=path, **ONE_REQUEST).expect_exit(0)
    (request,) = mock.requests
    assert (request.method, request.target) == ("GET", target)
    assert request.headers == [f"Host: localhost:{port}", "User-Agent: pinshard-load"]


def test_every_header_is_sent_and_replaces_the_usual_one(sent_by):
    (request,) = sent_by(header=["A: 1", "host:example.test", "A:  2:3 "], **ONE_REQUEST)
    assert request.headers == ["User-Agent: pinshard-load", "A: 1", "host: example.test", "A: 2:3"]


@pytest.mark.parametrize(
    "flags, method, body",
    [
        ({"body": '["é", {}]'}, "POST", '["é", {}]'.encode()),
        ({"body": "text", "method": "DELETE"}, "DELETE", b"text"),
        ({"size": "1MiB"}, "POST", b"x" * MIB),
        ({"method": "PUT"}, "PUT", b""),
    ],
    ids=["text", "with a method", "by size", "none"],
)
def test_a_body_is_sent_with_its_length(sent_by, flags, method, body):
    (request,) = sent_by(**flags, **ONE_REQUEST)
    assert (request.method, request.body) == (method, body)
    assert f"Content-Length: {len(body)}" in request.headers


def test_a_body_from_a_file_keeps_every_byte(sent_by, tmp_path):
    file = tmp_path / "body"
    file.write_bytes(bytes(range(256)) * 100)
    assert sent_by(body=f"@{file}", **ONE_REQUEST)[0].body == file.read_bytes()


def test_a_file_of_requests_is_mixed_by_weight(sent_by, tmp_path):
    (tmp_path / "page.txt").write_text("from a file")
    file = tmp_path / "mix.txt"
    lines = [
        "\ufeff# As an editor on Windows saves it.",
        "7 GET /items?page=1",
        "",
        "2\tPUT  /items/1 ",
        "  # The next line replaces the flag's header.",
        "  header Flavour: own",
        '  body {"colour": "#fff"}',
        "POST /pages",
        "body @page.txt",
    ]
    file.write_bytes("\r\n".join(lines).encode())
    sent = sent_by(requests=file, header=["Flavour: usual"], connections=3, rate=5000)
    seen = Counter((each.method, each.target, each.headers[2], each.body) for each in sent)
    expected = {
        ("GET", "/items?page=1", "Flavour: usual", b""): 700,
        ("PUT", "/items/1", "Flavour: own", b'{"colour": "#fff"}'): 200,
        ("POST", "/pages", "Flavour: usual", b"from a file"): 100,
    }
    assert seen == pytest.approx(expected, abs=15)


def test_a_pipeline_is_sent_before_any_reply(python_server, load_http):
    def answer_in_fours(peer):
        with peer.makefile("rb") as stream:
            while all(read_request(stream, number) for number in range(4)):
                peer.sendall(reply() * 4)

    report = report_of(load_http(python_server(answer_in_fours).port, pipeline=4))
    assert report["requests"] % 4 == 0 < report["requests"]


def test_an_open_loop_does_not_pipeline_unasked(python_server, load_http):
    overtaken = []

    def stall_at_first(peer):
        has_input(peer, within_s=PATIENCE_S)
        request = peer.recv(MIB)
        overtaken.append(request.count(b"GET") > 1 or has_input(peer, within_s=0.3))
        while request:
            peer.sendall(reply())
            request = receive_exactly(peer, len(request))

    report = report_of(load_http(python_server(stall_at_first).port, rate=100))
    assert (report["requests"], overtaken) == (20, [False])
    # The middle request was due 100 ms into the stall.
    assert report["latency_us"]["p50"] > 150_000


@pytest.mark.parametrize(
    "flags",
    [
        {"path": "/plaintext", "connections": 20},
        {"path": "/plaintext", "method": "HEAD", "pipeline": 16},
        {"size": "512KiB", "pipeline": 32},
        {"body": "text", "rate": 1000, "pipeline": 4, "connections": 3},
    ],
    ids=["plain", "pipelined HEAD", "more than any buffer holds", "open loop"],
)
def test_it_drives_our_own_server(serve, load_http, flags):
    report = report_of(load_http(serve(ECHO, "--mode", "http").port, **flags))
    assert report["statuses"] == {"200": report["requests"]}
    assert (report["errors"], report["unanswered"], report["reconnections"]) == (0, 0, 0)


def test_ten_thousand_connections_each_wait_for_one_slow_reply(serve, load_http):
    server = serve(ECHO, "--mode", "http", "--wait", "2s")
    report = report_of(load_http(server.port, connections=10_000, duration="1ms"))
    assert (report["requests"], report["errors"]) == (10_000, 0)
