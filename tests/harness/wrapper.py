"""Stands between a benchmark and its server, to change how that starts and to see what is left."""

from bench.c10k.rig import readings


class Wrapper:
    """A shell script in `folder` that has the name of `server`, and notes its id at each start."""

    def __init__(self, folder, server):
        self._script, self._ids = folder / server.name, folder / "pids"

    def write(self, lines):
        self._script.write_text(f'#!/bin/sh\necho $$ >>"{self._ids}"\n{lines}\n')
        self._script.chmod(0o755)

    def processes(self):
        """The ids of the servers and their successors, ended or not, that are not yet reaped."""
        firsts = self._ids.read_text().split() if self._ids.exists() else []
        return [pid for first in firsts for pid in readings.session_of(int(first))]
