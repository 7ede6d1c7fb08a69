"""Talks to a running pinshard-lab."""

import http.client
import json
from urllib.parse import urlencode

from .waiting import wait_until


def origin_digest(key, cost):
    """The origin, as its contract defines it."""
    digest, salt = 0, max(1, len(key.encode()))
    for i in range(cost * 2000):
        digest = (digest * 31 + (i ^ salt)) % 2**32
    return f"{digest:08x}"


class Asking:
    """A request that has been sent."""

    def __init__(self, server, path, query, accept="*/*"):
        self.socket = server.connect()
        head = f"GET {path}?{urlencode(query)} HTTP/1.1\r\nHost: lab\r\nAccept: {accept}\r\n\r\n"
        self.socket.sendall(head.encode())

    def reply(self):
        with self.socket, http.client.HTTPResponse(self.socket) as reply:
            reply.begin()
            return reply, reply.read()

    def answer(self, status=200):
        reply, body = self.reply()
        assert (reply.status, reply.getheader("Content-Type")) == (status, "application/json"), body
        return json.loads(body.decode())


class Lab:
    def __init__(self, server):
        self.server = server

    def ask(self, path, **query):
        return Asking(self.server, path, query)

    def get(self, path, **query):
        return self.ask(path, **query).answer()

    def computations(self):
        return self.get("/diagnostics/summary")["origin_total_computations"]

    def await_state(self, holds):
        wait_until(lambda: holds(self.get("/cache/state")), lambda: str(self.get("/cache/state")))
