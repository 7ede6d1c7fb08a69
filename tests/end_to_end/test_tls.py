"""A server with --tls-cert, as Python's ssl module, curl and openssl meet it."""

import shutil
import signal
import socket
import ssl
import subprocess

import pytest

from harness.clients import MIB, echoes, receive_to_end
from harness.programs import ECHO
from harness.waiting import PATIENCE_S

pytestmark = pytest.mark.needs("openssl")

VERSIONS = pytest.mark.parametrize("version", ["TLSv1_2", "TLSv1_3"])


@pytest.fixture
def secure(cleanup):
    def wrap(server, context, **options):
        client = context.wrap_socket(
            server.connect(), server_hostname="localhost", suppress_ragged_eofs=False, **options
        )
        return cleanup.enter_context(client)

    return wrap


def speaking(version, authority):
    context = authority.client_context()
    context.minimum_version = context.maximum_version = ssl.TLSVersion[version]
    context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    return context


def subject_of(client):
    return client.getpeercert()["subject"][0][0][1]


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), capture_output=True, timeout=PATIENCE_S, **options
    )


@VERSIONS
def test_it_echoes_and_both_sides_say_goodbye(serve, authority, secure, version):
    server = serve(ECHO, *authority.issue().flags)
    assert "with TLS" in server.log
    client = secure(server, speaking(version, authority))
    assert client.version() == version.replace("_", ".")
    assert echoes(client)
    with client.unwrap() as bare:
        assert receive_to_end(bare) == b""


@pytest.mark.parametrize(
    "version, options", [("TLSv1_3", 0), ("TLSv1_2", 0), ("TLSv1_2", ssl.OP_NO_TICKET)]
)
def test_a_session_is_resumed_on_every_shard(serve, authority, secure, version, options):
    server = serve(ECHO, "--shards", 2, *authority.issue().flags)
    context = speaking(version, authority)
    context.options |= options
    first = secure(server, context)
    assert echoes(first) and not first.session_reused
    for _ in range(3):
        later = secure(server, context, session=first.session)
        assert echoes(later) and later.session_reused


def test_curl_gets_a_large_body_back(serve, authority, tmp_path):
    server = serve(ECHO, "--mode", "http", *authority.issue().flags)
    body = bytes(range(256)) * (4 * MIB // 256)
    url = f"https://127.0.0.1:{server.port}/"
    answer = run(
        "curl",
        "-sS",
        "--noproxy",
        "*",
        "--cacert",
        authority.certificate,
        "--data-binary",
        "@-",
        url,
        input=body,
    )
    came_back = answer.stdout == body
    assert came_back, answer.stderr


@pytest.mark.parametrize(
    "offer, alert",
    [
        (["-tls1_1"], b"protocol version"),
        (["-tls1_2", "-cipher", "SHA1:@SECLEVEL=0"], b"handshake failure"),
    ],
)
def test_old_versions_and_ciphers_are_refused(serve, authority, offer, alert):
    server = serve(ECHO, *authority.issue().flags)
    where = f"127.0.0.1:{server.port}"
    answer = run(
        "openssl", "s_client", "-connect", where, "-cipher", "ALL:@SECLEVEL=0", *offer, input=b""
    )
    assert b"alert " + alert in answer.stderr


@VERSIONS
def test_client_certificates_are_required_with_an_authority(serve, authority, secure, version):
    flags = [*authority.issue().flags, "--tls-client-ca", authority.certificate]
    server = serve(ECHO, *flags, "--log-level", "debug")
    context = speaking(version, authority)
    with pytest.raises(ssl.SSLError, match="alert"):
        secure(server, context).recv(1)
    server.expect_log("in the TLS handshake: the peer showed no certificate")
    alice = authority.issue("alice")
    context.load_cert_chain(alice.certificate, alice.key)
    assert echoes(secure(server, context))


@VERSIONS
def test_a_ticket_ends_with_the_clients_certificate(serve, authority, secure, version):
    server = serve(ECHO, *authority.issue().flags, "--tls-client-ca", authority.certificate)
    context = speaking(version, authority)
    alice = authority.issue_briefly("alice", seconds=3600)
    context.load_cert_chain(alice.certificate, alice.key)
    client = secure(server, context)
    assert echoes(client)
    assert 3000 < client.session.ticket_lifetime_hint <= 3600


def test_asking_to_renegotiate_ends_the_connection(serve, authority):
    server = serve(ECHO, *authority.issue().flags, "--log-level", "debug")
    command = ["openssl", "s_client", "-tls1_2", "-connect", f"127.0.0.1:{server.port}"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, **quiet) as client:
        client.stdin.write(b"R\n")
        server.expect_log("the peer tried to renegotiate TLS")


def test_a_request_is_answered_though_its_sender_ends_without_a_goodbye(serve, authority, secure):
    server = serve(ECHO, "--mode", "http", "--wait", "50ms", *authority.issue().flags)
    client = secure(server, speaking("TLSv1_3", authority))
    client.sendall(b"GET /plaintext HTTP/1.1\r\nHost: here\r\n\r\n")
    socket.socket.shutdown(client, socket.SHUT_WR)
    assert receive_to_end(client).endswith(b"Hello, World!")


def test_a_silent_client_is_dropped_and_holds_up_nobody(serve, authority, secure):
    flags = ["--shards", 1, "--tls-handshake-timeout", "2s", "--log-level", "debug"]
    server = serve(ECHO, *authority.issue().flags, *flags)
    silent = server.connect()
    talking = secure(server, authority.client_context())
    assert receive_to_end(silent) == b""
    server.expect_log("in the TLS handshake: the peer had not finished it after 2s")
    assert echoes(talking)


def test_sighup_reloads_and_a_failed_reload_keeps_the_old(serve, authority, secure):
    first, second, third = map(authority.issue, ["first", "second", "third"])
    server = serve(ECHO, "--shards", 2, *first.flags)
    context = authority.client_context()
    early = secure(server, context)

    shutil.copy(second.certificate, first.certificate)
    shutil.copy(second.key, first.key)
    server.send_signal(signal.SIGHUP)
    server.expect_log("reloaded the certificate")
    assert [subject_of(secure(server, context)) for _ in range(2)] == ["second"] * 2

    shutil.copy(third.certificate, first.certificate)
    server.send_signal(signal.SIGHUP)
    server.expect_log("the old certificate stays in use: the key file .* does not match")
    assert subject_of(secure(server, context)) == "second"
    assert subject_of(early) == "first" and echoes(early)


def test_a_stopping_server_says_goodbye(serve, authority, secure):
    server = serve(ECHO, *authority.issue().flags)
    client = secure(server, speaking("TLSv1_3", authority))
    assert echoes(client)
    server.send_signal(signal.SIGTERM)
    assert client.recv(1) == b""
    client.close()
    server.expect_exit(0)


def test_a_key_that_does_not_match_stops_the_start(launch_server, authority):
    flags = ["--tls-cert", authority.issue().certificate, "--tls-key", authority.issue("other").key]
    assert "other.key' does not match" in launch_server(ECHO, *flags).expect_complaint(1)


@pytest.mark.parametrize(
    "flags, complaint",
    [
        (["--tls-cert", "a"], "--tls-cert needs --tls-key"),
        (["--tls-key", "a"], "--tls-key needs --tls-cert"),
        (["--tls-client-ca", "a"], "--tls-client-ca needs --tls-cert"),
        (["--tls-cert", "", "--tls-key", ""], "give a file's name"),
    ],
)
def test_half_of_the_flags_is_bad_usage(launch_server, flags, complaint):
    assert complaint in launch_server(ECHO, *flags).expect_complaint(2)
