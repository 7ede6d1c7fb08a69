"""Servers that listen on unix:PATH."""

import signal
import socket
import subprocess

import pytest

from harness.clients import echoes
from harness.programs import CLI, ECHO
from harness.succession import activated_with
from harness.waiting import PATIENCE_S


@pytest.fixture
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("unix") / "a b.sock"


@pytest.fixture
def serve_there(launch_server, path):
    def start(*flags, **options):
        server = launch_server(ECHO, *flags, **{"listen": f"unix:{path}"} | options)
        server.expect_log(f"listening on unix:{path} ")
        return server

    return start


def echoes_at(path):
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(PATIENCE_S)
        client.connect(str(path))
        return echoes(client)


def test_a_second_server_is_refused_and_the_file_goes_with_the_first(
    serve_there, launch_server, path
):
    server = serve_there()
    second = launch_server(ECHO, listen=f"unix:{path}")
    assert "a server listens there" in second.expect_complaint(1)
    assert echoes_at(path)
    server.stop()
    assert not path.exists()


def test_a_server_starts_where_one_was_killed(serve_there, path):
    killed = serve_there()
    killed.send_signal(signal.SIGKILL)
    killed.expect_exit(-signal.SIGKILL)
    assert path.exists()
    serve_there()
    assert echoes_at(path)


def test_restarts_keep_the_same_socket(serve_there, lineage, path):
    servers = lineage(serve_there())
    before = path.stat()
    for _ in range(2):
        servers.restart()
        servers.await_predecessors()
        assert echoes_at(path)
    assert path.stat().st_ctime_ns == before.st_ctime_ns


def test_a_service_managers_socket_is_served_and_left_in_place(serve_there, path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        server = serve_there(**activated_with(listener))
        assert echoes_at(path)
        server.stop()
    assert path.exists()


@pytest.mark.needs("openssl")
def test_curl_speaks_https_through_it(serve_there, path, authority):
    serve_there("--mode", "http", *authority.issue().flags)
    curl = [
        "curl",
        "-sS",
        "--noproxy",
        "*",
        "--unix-socket",
        path,
        "--cacert",
        authority.certificate,
    ]
    answer = subprocess.check_output([*curl, "https://localhost/plaintext"], timeout=PATIENCE_S)
    assert answer == b"Hello, World!"


def test_the_admin_port_may_be_one(serve, launch, path):
    serve(ECHO, "--shards", 2, "--admin", f"unix:{path}")
    shown = launch(CLI, "top", f"unix:{path}", "--count", 1).expect_exit(0)
    assert "REQ/S" in shown.output
