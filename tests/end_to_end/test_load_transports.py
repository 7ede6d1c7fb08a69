"""`pinshard load` over TLS and Unix sockets, against our servers and Python's."""

import ssl
from contextlib import suppress

import pytest

from harness.backends import BACKEND_FLAGS
from harness.certificates import Authority
from harness.clients import MIB, receive_to_end
from harness.http_mock import HttpMock
from harness.load_results import complaint_of, report_of
from harness.programs import CLI, ECHO

MODES = {"tls": "tcp", "https": "http", "wss": "ws"}


@pytest.fixture
def serve_at_path(launch_server, tmp_path):
    def start(*flags):
        path = tmp_path / "socket"
        launch_server(ECHO, *flags, listen=f"unix:{path}").expect_log("listening on")
        return path

    return start


def behind_tls(identity, behaviour, names=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(identity.certificate, identity.key)
    if names is not None:
        context.sni_callback = lambda peer, name, context: names.append(name)

    def secured(peer):
        with suppress(OSError), context.wrap_socket(peer.dup(), server_side=True) as inner:
            behaviour(inner)

    return secured


@pytest.mark.parametrize("scheme", MODES)
@pytest.mark.parametrize("flags", [{"size": MIB}, {"rate": 100}], ids=["large", "open loop"])
@pytest.mark.needs("openssl")
def test_each_protocol_runs_over_tls(serve, load, authority, scheme, flags):
    server = serve(ECHO, "--mode", MODES[scheme], *authority.issue().flags)
    run = load(server.port, scheme=scheme, ca_file=authority.certificate, connections=3, **flags)
    report = report_of(run)
    assert report["target"].startswith(f"{scheme}://127.0.0.1:")
    assert (report["connections"], report["errors"]) == (3, 0)
    assert report["requests"] >= 3


@pytest.mark.needs("openssl")
def test_https_names_the_host_and_reconnects(python_server, load, authority):
    names, mock = [], HttpMock(closes_after=1)
    port = python_server(behind_tls(authority.issue(), mock, names)).port
    flags = {"ca_file": authority.certificate, "rate": 20}
    report = report_of(load(port, scheme="https", host="localhost", path="/a?b", **flags))
    assert (report["requests"], report["reconnections"], report["errors"]) == (4, 3, 0)
    assert names == ["localhost"] * 4
    assert mock.requests[0].target == "/a?b"
    assert f"Host: localhost:{port}" in mock.requests[0].headers


@pytest.mark.needs("openssl")
@pytest.mark.parametrize("fault", ["unknown authority", "another authority", "another host"])
def test_a_bad_certificate_is_refused_unless_told_otherwise(
    python_server, load, authority, tmp_path, fault
):
    identity = authority.issue(hosts=["other.test" if fault == "another host" else "127.0.0.1"])
    trusted = {
        "unknown authority": False,
        "another authority": Authority(tmp_path, "stranger").certificate,
        "another host": authority.certificate,
    }[fault]
    mock = HttpMock()
    port = python_server(behind_tls(identity, mock)).port
    line = complaint_of(load(port, scheme="https", ca_file=trusted))
    assert "certificate" in line and "--insecure" in line
    assert mock.requests == []
    assert report_of(load(port, scheme="https", insecure=True))["requests"] > 0


@pytest.mark.needs("openssl")
def test_a_missing_file_of_authorities_is_named(load, closed_port, tmp_path):
    assert "gone.crt" in complaint_of(
        load(closed_port, scheme="tls", ca_file=tmp_path / "gone.crt")
    )


@pytest.mark.needs("openssl")
def test_a_handshake_that_never_ends_times_out(python_server, load):
    run = load(python_server(receive_to_end).port, scheme="tls", insecure=True, timeout="200ms")
    assert "handshake" in complaint_of(run)


@pytest.mark.needs("openssl")
def test_a_reply_that_ends_with_the_stream_needs_a_clean_close(python_server, load, authority):
    mock = HttpMock(lambda request: b"HTTP/1.0 200 OK\r\n\r\nhalf", closes_after=1)
    port = python_server(behind_tls(authority.issue(), mock)).port
    assert "reply 1 was cut short" in complaint_of(load(port, scheme="https", insecure=True))


def test_a_unix_target_is_an_echo(serve_at_path, launch):
    target = f"unix:{serve_at_path()}"
    report = report_of(launch(CLI, "load", target, "--duration", "200ms", "--json", *BACKEND_FLAGS))
    assert (report["target"], report["connections"], report["errors"]) == (target, 100, 0)
    assert report["requests"] >= 100


@pytest.mark.parametrize("scheme", ["http", "ws"])
def test_a_url_goes_through_a_unix_socket(serve_at_path, load, closed_port, scheme):
    run = load(closed_port, scheme=scheme, unix_socket=serve_at_path("--mode", scheme))
    assert report_of(run)["requests"] > 0


@pytest.mark.needs("openssl")
def test_tls_through_a_unix_socket_checks_the_urls_host(
    serve_at_path, load, closed_port, authority
):
    path = serve_at_path("--mode", "http", *authority.issue(hosts=["app.test"]).flags)
    flags = {"scheme": "https", "unix_socket": path, "ca_file": authority.certificate}
    assert report_of(load(closed_port, host="app.test", **flags))["requests"] > 0
    assert "certificate" in complaint_of(load(closed_port, host="other.test", **flags))


def test_a_missing_socket_is_named(load, closed_port, tmp_path):
    line = complaint_of(load(closed_port, scheme="http", unix_socket=tmp_path / "gone"))
    assert "gone: No such file" in line
