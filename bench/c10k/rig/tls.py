"""A certificate for the servers of one run, and a client that trusts it."""

import socket
import ssl
import tempfile
from dataclasses import replace
from pathlib import Path

from .host import Running
from .processes import ANSWER_TIMEOUT_S, output_of
from .servers import Server

CERTIFICATE, KEY = "site.crt", "site.key"
HOST = "localhost"


def dial(server: Running) -> socket.socket:
    link = socket.create_connection((server.address, server.port), ANSWER_TIMEOUT_S)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return link


class Identity:
    def __init__(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            paths = {name: Path(folder, name) for name in (CERTIFICATE, KEY)}
            command = ["openssl", "req", "-x509", "-subj", f"/CN={HOST}", "-noenc"]
            command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
            output_of([*command, "-out", str(paths[CERTIFICATE]), "-keyout", str(paths[KEY])])
            texts = {name: path.read_text() for name, path in paths.items()}
        self.files = tuple(texts.items())
        self._context = ssl.create_default_context(cadata=texts[CERTIFICATE])

    def given_to(self, ours: Server) -> Server:
        return replace(
            ours.with_flags("--tls-cert", CERTIFICATE, "--tls-key", KEY), files=self.files
        )

    def dial(self, server: Running) -> ssl.SSLSocket:
        return self._context.wrap_socket(dial(server), server_hostname=HOST)
