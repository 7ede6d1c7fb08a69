"""A PostgreSQL cluster of the tests' own, in a temporary folder and on loopback."""

import os
import re
import secrets
import signal
import socket
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path

from . import confinement
from .processes import Process
from .waiting import wait_until


def _program(name):
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    assert found, "these tests need Debian's postgresql"
    return found[-1]


@contextmanager
def reserved_port():
    """It refuses connections, and only a server that asks for it by number can take it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


class Cluster:
    def __init__(self, folder, port):
        self.port, self.password = port, secrets.token_hex()
        self._folder, self._server = folder, None
        (folder / "password").write_text(self.password)
        if confinement.unprivileged():
            for each in (folder, folder / "password"):
                os.chown(each, confinement.NOBODY, confinement.NOBODY)
        owner = ["--username=owner", "--pwfile=password", "--auth=scram-sha-256"]
        with self._run("initdb", *owner, "--no-sync", "--no-locale", "--encoding=UTF8") as made:
            made.expect_exit(0)

    def _run(self, name, *flags):
        command = [*confinement.unprivileged(), _program(name), "-D", self._folder / "data"]
        return Process(*command, *flags, cwd=self._folder)

    def start(self):
        where = ["-h", "127.0.0.1", "-p", self.port, "-k", ""]
        settings = ["--fsync=off", "--log-connections=on", "--log-disconnections=on"]
        self._server = self._run("postgres", *where, *settings)
        self._server.expect_log("ready to accept connections")

    def stop(self, number=signal.SIGINT):
        """SIGINT says goodbye to each client. After SIGQUIT it recovers as from a crash."""
        if server := self._server:
            self._server = None
            with server:
                server.stop(number)

    def connection_string(self, user):
        return f"host=127.0.0.1 port={self.port} dbname=postgres user={user}"

    def _psql(self, statement):
        flags = ["-XAtqw", "-d", self.connection_string("owner"), "-c", statement]
        return Process(_program("psql"), *flags, env={"PGPASSWORD": self.password})

    def sql(self, statement):
        with self._psql(statement) as client:
            return client.expect_exit(0).output.strip()

    def await_sessions(self, count, condition):
        query = f"select count(*) from pg_stat_activity where {condition}"
        wait_until(lambda: self.sql(query) == str(count), lambda: f"{count} with {condition}")

    @contextmanager
    def lock_on(self, table):
        holder = "wait_event = 'PgSleep'"
        with self._psql(f"begin; lock table {table}; select pg_sleep(600)") as client:
            self.await_sessions(1, holder)
            try:
                yield
            finally:
                if self._server:
                    self.sql(f"select pg_cancel_backend(pid) from pg_stat_activity where {holder}")
                client.expect_exit(1, 2)

    def most_connections_of(self, user):
        """At any one time since it was started, by its own log."""
        events = re.findall(rf"(connection authorized|disconnection):.* user={user} ", self.log)
        return max(accumulate((-1 if each == "disconnection" else 1 for each in events), initial=0))

    @property
    def log(self):
        return self._server.log
