"""A scripted HTTP server, as a behaviour for the `python_server` fixture."""

import socket
from dataclasses import dataclass
from itertools import count


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: list[str]
    body: bytes
    # How many came before it on its connection.
    number: int


def reply(status=200, *headers, body=b"hello"):
    lines = [f"HTTP/1.1 {status} Whatever", f"Content-Length: {len(body)}", *headers, "", ""]
    return "\r\n".join(lines).encode() + body


def read_request(stream, number):
    """Gives None at the end of the stream."""
    lines = []
    while line := stream.readline().decode().removesuffix("\r\n"):
        lines.append(line)
    if not lines:
        return None
    method, target, version = lines[0].split(" ")
    assert version == "HTTP/1.1"
    length = dict(line.split(": ", 1) for line in lines[1:]).get("Content-Length", 0)
    return Request(method, target, lines[1:], stream.read(int(length)), number)


class HttpMock:
    """Sends what `answer(request)` gives: bytes, or pieces of them. Keeps what it answered."""

    def __init__(self, answer=lambda request: reply(), *, closes_after=None):
        self._answer = answer
        self._closes_after = closes_after
        self.requests = []

    def __call__(self, peer):
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with peer.makefile("rb") as stream:
            for number in count():
                if number == self._closes_after or not (request := read_request(stream, number)):
                    return
                self.requests.append(request)
                answer = self._answer(request)
                for piece in [answer] if isinstance(answer, bytes) else answer:
                    peer.sendall(piece)
