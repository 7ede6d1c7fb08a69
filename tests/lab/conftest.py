"""Labs, and the stores that they share."""

import socket

import pytest

from harness.lab import Lab
from harness.programs import LAB


@pytest.fixture
def start_lab(serve):
    """By default nothing goes stale within a test."""

    def start(*flags, shards=2, ttl="1h"):
        return Lab(serve(LAB, "--shards", shards, *(["--ttl", ttl] if ttl else []), *flags))

    return start


@pytest.fixture
def lab(start_lab):
    return start_lab()


class Redis:
    """Keeps its port bound without listening, so that nothing else can be reached there."""

    def __init__(self, launch, folder):
        self._launch, self._folder = launch, folder
        self.reservation = socket.socket()
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reservation.bind(("127.0.0.1", 0))
        self._port = self.reservation.getsockname()[1]
        self.location = f"redis://127.0.0.1:{self._port}"
        self.start()

    def start(self):
        flags = ["--bind", "127.0.0.1", "--port", self._port, "--save", "", "--dir", self._folder]
        self.process = self._launch("redis-server", *flags, "--logfile", "/dev/stderr")
        self.process.expect_log("Ready to accept connections")


@pytest.fixture
def redis(launch, cleanup, tmp_path):
    server = Redis(launch, tmp_path)
    cleanup.enter_context(server.reservation)
    return server


@pytest.fixture(params=["file", "redis"])
def store(request, tmp_path):
    if request.param == "file":
        return f"file:{tmp_path / 'store'}"
    return request.getfixturevalue("redis").location
