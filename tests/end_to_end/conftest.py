"""Fixtures for the load tool, and for the servers in Python that it is pointed at."""

import socketserver
import threading
from contextlib import suppress
from functools import partial

import pytest

from harness.programs import CLI
from harness.waiting import PATIENCE_S


class PythonServer(socketserver.ThreadingTCPServer):
    """Calls `behaviour(peer)` in a thread for each connection."""

    request_queue_size = 128

    def __init__(self, behaviour):
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.behaviour = behaviour
        self.port = self.server_address[1]

    def finish_request(self, request, client_address):
        request.settimeout(PATIENCE_S)
        # The load tool resets a connection that has failed.
        with suppress(ConnectionError):
            self.behaviour(request)


@pytest.fixture
def python_server(cleanup):
    def start(behaviour):
        server = cleanup.enter_context(PythonServer(behaviour))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        cleanup.callback(server.shutdown)
        return server

    return start


@pytest.fixture
def load(launch):
    """Starts `pinshard load`, with each keyword as a flag.

    True gives a switch, False leaves the flag out, and a list repeats it.
    """

    def start(port, *, scheme="tcp", host="127.0.0.1", path="", under=(), **flags):
        defaults = {"connections": 1, "duration": "200ms", "timeout": "50s", "json": True}
        command = [*under, CLI, "load", f"{scheme}://{host}:{port}{path}"]
        for name, value in (defaults | flags).items():
            flag = "--" + name.replace("_", "-")
            for each in value if isinstance(value, list) else [value]:
                if each is not False:
                    command += [flag] if each is True else [flag, each]
        return launch(*command)

    return start


@pytest.fixture
def load_http(load):
    return partial(load, scheme="http")
