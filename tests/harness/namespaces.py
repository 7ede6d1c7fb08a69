"""Network namespaces in which a test can run programs and open sockets, with or without root."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from . import confinement
from .waiting import PATIENCE_S

_KEEPER = [sys.executable, Path(__file__).with_name("namespace_keeper.py")]


class Namespace:
    """Starts with only loopback, and vanishes with its devices once it is closed and unused.

    Devices can move only between namespaces of one owner, so make a second one `beside` the first.
    """

    def __init__(self, beside=None):
        unshare = [*beside.prefix, "unshare", "--net"] if beside else confinement.own_network()
        self._channel, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._channel.settimeout(PATIENCE_S)
        with far_end:
            self._keeper = subprocess.Popen(
                [*unshare, *_KEEPER], stdin=far_end, stderr=subprocess.PIPE, text=True
            )
        if not self._channel.recv(64):
            pytest.skip(f"cannot make a network namespace here: {self.close()}")
        self.pid = self._keeper.pid
        # For a command that is to run inside.
        self.prefix = confinement.network_of(self)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()

    def close(self):
        """Gives what the keeper complained of."""
        self._channel.close()
        return self._keeper.communicate(timeout=PATIENCE_S)[1].strip()

    def _shell(self, lines):
        return subprocess.run(
            [*self.prefix, "sh", "-ec", "\n".join(lines)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env=os.environ | {"LC_ALL": "C"},
            timeout=2 * PATIENCE_S,
        )

    def run(self, *lines):
        """Runs lines of shell, which must all succeed, and gives their output."""
        ended = self._shell(lines)
        assert ended.returncode == 0, f"{lines} failed:\n{ended.stdout}{ended.stderr}"
        return ended.stdout

    def run_or_skip(self, line):
        """For something that a kernel or a container may lack. A missing program is a failure."""
        ended = self._shell([line])
        assert ended.returncode != 127, ended.stderr
        if ended.returncode != 0:
            pytest.skip(f"cannot {line!r} here: {ended.stderr.strip()}")

    def set(self, setting, value):
        """Changes a sysctl below `net`, all of which belong to the namespace."""
        self.run(f"echo {value} > /proc/sys/net/{setting.replace('.', '/')}")

    def socket(self, family=socket.AF_INET, kind=socket.SOCK_STREAM):
        self._channel.send(b"%d %d" % (family, kind))
        _, descriptors, _, _ = socket.recv_fds(self._channel, 64, 1)
        assert descriptors, f"got no socket: {self.close()}"
        made = socket.socket(fileno=descriptors[0])
        made.set_inheritable(False)
        made.settimeout(PATIENCE_S)
        return made
