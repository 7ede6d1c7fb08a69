"""Runs Debian's nginx as a rival: one worker, in a temporary folder, as any user."""

import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .processes import Child, start_server

# Without a master, the one process is the worker: its CPU time is easy to read, and it cannot
# outlive the benchmark. Every path is ours, because the built-in ones belong to root.
CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 1000; }}
http {{
  access_log off;
  server_tokens off;
  keepalive_requests 1000000000;
  keepalive_timeout 1h;
  client_body_temp_path body;
  fastcgi_temp_path fastcgi;
  proxy_temp_path proxy;
  scgi_temp_path scgi;
  uwsgi_temp_path uwsgi;
  server {{
    listen 127.0.0.1:{port} backlog=4096;
    location = /plaintext {{
      default_type text/plain;
      return 200 "Hello, World!";
    }}
  }}
}}
"""


def find() -> str | None:
    """Debian puts it in a folder that is only on root's path."""
    return shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")


def _free_port() -> int:
    """nginx refuses port 0."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def serve(program: str, cpu: int) -> Iterator[tuple[Child, int]]:
    """Yields the server, once it listens, and its port."""
    with tempfile.TemporaryDirectory(prefix="pinshard-nginx-") as name:
        folder, port = Path(name), _free_port()
        (folder / "nginx.conf").write_text(CONFIGURATION.format(port=port))

        def port_once_listening(_: Child) -> int | None:
            # It writes this file after it has opened its sockets.
            return port if (folder / "nginx.pid").exists() else None

        command = [program, "-p", name, "-c", "nginx.conf", "-e", "stderr"]
        with start_server(command, port_once_listening) as (server, _):
            os.sched_setaffinity(server.pid, [cpu])
            yield server, port
