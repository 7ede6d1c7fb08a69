"""Drives an HTTP server with wrk, a client that we did not write."""

import re
import shutil
import subprocess
from collections.abc import Sequence

from ..failure import Failure
from .host import Running
from .lane import Effort

SHORTEST_RUN_S = 1


def version() -> str | None:
    """None if it is not installed."""
    if not shutil.which("wrk"):
        return None
    said = subprocess.run(["wrk", "--version"], capture_output=True, text=True, check=False).stdout
    return said.partition(" Copyright")[0]


def burst(server: Running, connections: int, cpus: Sequence[int]) -> Effort:
    """Asks for /plaintext. The CPU times include opening the connections."""
    cpus = cpus[:connections]
    command = ["wrk", f"--threads={len(cpus)}", f"--connections={connections}"]
    command += [f"--duration={SHORTEST_RUN_S}s", f"http://{server.address}:{server.port}/plaintext"]
    with server.blamed_if_dead():
        output, server_ns, own_ns = server.drive_with(command, cpus)
        if trouble := re.search(r"(Socket errors|Non-2xx).*", output):
            raise Failure(f"wrk reports {trouble[0]}")
        match = re.search(r"(\d+) requests in .*Requests/sec:\s+([\d.]+)", output, re.DOTALL)
        if not match or not float(match[2]):
            raise Failure("wrk got no replies")
    requests = int(match[1])
    elapsed_ns = round(requests / float(match[2]) * 1e9)
    return Effort(requests, elapsed_ns, server_ns, own_ns, own_ns / elapsed_ns / len(cpus))
