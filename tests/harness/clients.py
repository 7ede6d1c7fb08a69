"""The things that tests do with a connected socket."""

import random
import select

from .waiting import PATIENCE_S

KIB = 1024
MIB = 1024 * KIB


def receive_exactly(client, size):
    """Gives fewer bytes only if the stream ends."""
    received = bytearray()
    while len(received) < size and (more := client.recv(min(size - len(received), MIB))):
        received += more
    return bytes(received)


def receive_to_end(client):
    return b"".join(iter(lambda: client.recv(MIB), b""))


def receive_line(client):
    line = b""
    while not line.endswith(b"\n"):
        byte = client.recv(1)
        assert byte, f"the stream ended after {line!r}"
        line += byte
    return line.decode().removesuffix("\n")


def ask(client, line):
    client.sendall(f"{line}\n".encode())
    return receive_line(client)


def echoes(client):
    return ask(client, "are you there") == "are you there"


def has_input(client, within_s=0):
    return bool(select.select([client], [], [], within_s)[0])


def send_until_blocked(client, most=256 * MIB):
    """Never reads, and returns all that was sent before the server stopped taking it."""
    block = random.randbytes(64 * KIB)
    sent = bytearray()
    while len(sent) < most:
        # The server's own queues hold this much, so a pause before then is only a busy machine.
        pause_s = PATIENCE_S if len(sent) < 512 * KIB else 0.5
        if not select.select([], [client], [], pause_s)[1]:
            break
        sent += block[: client.send(block)]
    return bytes(sent)
