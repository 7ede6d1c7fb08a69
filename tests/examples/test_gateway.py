"""The database gateway, between Python's HTTP client and a real PostgreSQL."""

import http.client
import os
import resource
import signal
import socket
import struct
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest

from harness.admin import Admin
from harness.postgres import Cluster, reserved_port
from harness.programs import GATEWAY
from harness.waiting import PATIENCE_S

BLOCKED = "usename = 'gateway' and wait_event_type = 'Lock'"
WAITING = "gateway_waiting_requests"
# For a timeout that a test waits out, and that a query of a millisecond or two must not reach.
AMPLE = "3s"


@pytest.fixture(scope="module")
def cluster():
    # Not in pytest's folder, which the database's user may not enter.
    with tempfile.TemporaryDirectory() as folder, reserved_port() as port:
        made = Cluster(Path(folder), port)
        try:
            made.start()
            made.sql(
                f"create role gateway login password '{made.password}';"
                "create table notes (key text primary key, body text not null);"
                "insert into notes select n, 'note ' || n from generate_series(0, 9999) n;"
                "create policy slow on notes using (pg_sleep(600) is null);"
                "grant all on notes to gateway"
            )
        finally:
            made.stop()
        yield made


@pytest.fixture
def database(cluster, cleanup):
    cleanup.callback(cluster.stop)
    cluster.start()
    cluster.sql("alter table notes disable row level security")
    return cluster


class Gateway:
    def __init__(self, server, cleanup):
        self.server, self.admin, self._cleanup = server, Admin(server), cleanup

    def begin(self, key, body=None):
        link = http.client.HTTPConnection(self.server.host, self.server.port, timeout=PATIENCE_S)
        self._cleanup.enter_context(closing(link))
        link.request("GET" if body is None else "PUT", f"/notes/{quote(str(key), safe='')}", body)
        return link

    def ask(self, key, body=None):
        return finish(self.begin(key, body))


def finish(link):
    with closing(link):
        reply = link.getresponse()
        return reply.status, reply.read().decode()


def reset(links):
    for link in links:
        link.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        link.close()


def notes(keys):
    return [(200, f"note {key}") for key in keys]


@pytest.fixture
def gateway(serve, cleanup, database):
    def start(*flags):
        usual = ["--database", database.connection_string("gateway"), "--admin", 0, "--shards", 1]
        patient = ["--queue-timeout", "10min", "--query-timeout", "10min", "--shed-delay", 0]
        patient += ["--connect-timeout", "10min", "--query-grace", "10min"]
        server = serve(GATEWAY, *usual, *patient, *flags, env={"PGPASSWORD": database.password})
        return Gateway(server, cleanup)

    return start


def test_keys_and_notes_stay_text(gateway):
    front = gateway()
    sql = "'); drop table notes; -- $1 \\ é"
    assert front.ask(sql) == (404, "there is no such note\n")
    for body in (sql, "", "é" * 32768):
        assert front.ask(sql, body.encode()) == (204, "")
        assert front.ask(sql) == (200, body)
    assert front.ask("' or ''='")[0] == 404
    assert front.ask("1\0more")[0] == 400
    assert front.ask("1", b"cut\0short")[0] == 400
    assert front.ask("1", b"\xff")[0] == 400
    assert front.ask(os.urandom(6000).hex(), b"its key is too long")[0] == 400
    assert front.ask("1", b"x" * 65537)[0] == 413
    assert [front.ask(1)] == notes([1])


def test_ten_thousand_requests_in_flight_share_twenty_connections(gateway, database):
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    front = gateway("--shards", 3)
    with database.lock_on("notes"):
        links = [front.begin(key) for key in range(10_000)]
        database.await_sessions(20, BLOCKED)
        front.admin.await_total(WAITING, 9_980)
    assert list(map(finish, links)) == notes(range(10_000))
    assert database.most_connections_of("gateway") == 20


def test_shards_that_have_no_connection_use_those_of_others(gateway, database):
    # Two thirds of the requests wait on one shard, whose queue must take them.
    front = gateway("--shards", 3, "--pool", 2, "--queue", 30)
    with database.lock_on("notes"):
        links = [front.begin(key) for key in range(30)]
        front.admin.await_total(WAITING, 28)
    assert list(map(finish, links)) == notes(range(30))
    assert database.most_connections_of("gateway") == 2


@pytest.mark.parametrize("limit", [("--queue", 0), ("--queue-timeout", "20ms")])
def test_a_full_pool_sheds(gateway, database, limit):
    front = gateway("--pool", 2, *limit)
    with database.lock_on("notes"):
        links = [front.begin(key) for key in range(2)]
        database.await_sessions(2, BLOCKED)
        refusal = front.begin(2).getresponse()
        assert (refusal.status, refusal.getheader("Retry-After")) == (503, "1")
    assert list(map(finish, links)) == notes(range(2))


def test_a_query_that_times_out_ends_in_the_database_too(gateway, database):
    front = gateway("--pool", 1, "--query-timeout", AMPLE)
    with database.lock_on("notes"):
        assert front.ask(1) == (504, "the database did not answer in time\n")
        assert database.sql(f"select count(*) from pg_stat_activity where {BLOCKED}") == "0"
    assert [front.ask(2)] == notes([2])
    assert database.most_connections_of("gateway") == 1


def test_a_connection_that_has_fallen_silent_is_replaced(gateway, database):
    front = gateway("--pool", 1, "--query-timeout", AMPLE, "--query-grace", "1ms")
    assert [front.ask(1)] == notes([1])
    backend = int(database.sql("select pid from pg_stat_activity where usename = 'gateway'"))
    os.kill(backend, signal.SIGSTOP)
    try:
        assert front.ask(2)[0] == 504
        assert [front.ask(3)] == notes([3])
    finally:
        os.kill(backend, signal.SIGCONT)


def test_a_client_that_leaves_gives_nobody_its_answer_or_a_second_connection(gateway, database):
    front = gateway("--pool", 1)
    with database.lock_on("notes"):
        leaving = [front.begin(1)]
        database.await_sessions(1, BLOCKED)
        leaving.append(front.begin(2))
        staying = front.begin(3)
        front.admin.await_total(WAITING, 2)
        reset(leaving)
        front.admin.await_total(WAITING, 1)
    assert [finish(staying)] == notes([3])
    assert database.log.count("connection authorized: user=gateway") == 1


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGQUIT], ids=["stop", "crash"])
def test_it_says_that_the_database_died_and_recovers_by_itself(gateway, database, ending):
    front = gateway("--shards", 2, "--pool", 4)
    died = 502, "the database died during the query\n"
    down = 502, "the database is down or refuses us\n"
    # Not a lock, whose holder might end before the sessions that wait for it.
    database.sql("alter table notes enable row level security")
    links = [front.begin(key) for key in range(50)]
    database.await_sessions(4, "wait_event = 'PgSleep'")
    front.admin.await_total(WAITING, 46)
    database.stop(ending)
    answers = list(map(finish, links))
    database.start()
    database.sql("alter table notes disable row level security")
    assert set(answers) == {died, down} and answers.count(died) >= 4
    front.server.expect_log("the database died during the query: .")

    links = [front.begin(key) for key in range(50)]
    assert list(map(finish, links)) == notes(range(50))
    assert database.most_connections_of("gateway") <= 4


@pytest.mark.parametrize("client_leaves", [False, True])
def test_a_query_does_not_outlast_the_drain(gateway, database, client_leaves):
    front = gateway("--shards", 2, "--pool", 1, "--drain-timeout", "100ms")
    with database.lock_on("notes"):
        links = [front.begin(key) for key in range(2)]
        database.await_sessions(1, BLOCKED)
        front.admin.await_total(WAITING, 1)
        if client_leaves:
            reset(links)
            front.admin.await_total(WAITING, 0)
        front.server.stop()


def test_a_query_may_finish_during_the_drain(gateway, database):
    front = gateway("--drain-timeout", "10min")
    idle = front.server.connect()
    with database.lock_on("notes"):
        link = front.begin(1)
        database.await_sessions(1, BLOCKED)
        front.server.send_signal(signal.SIGTERM)
        assert idle.recv(1) == b""
    assert [finish(link)] == notes([1])
    front.server.expect_exit(0)


def test_a_database_that_is_down_is_logged_once_a_second(gateway, database):
    front = gateway("--shards", 2)
    database.stop()
    start = time.monotonic()
    assert {front.ask(key)[0] for key in range(100)} == {502}
    seconds = time.monotonic() - start
    assert 1 <= front.server.stop().log.count("the database is down") <= 1 + seconds


def test_a_restart_between_requests_fails_none(gateway, database):
    front = gateway()
    assert [front.ask(1)] == notes([1])
    database.stop()
    database.start()
    assert [front.ask(2)] == notes([2])


def test_libpq_may_move_on_to_another_socket(gateway, database):
    with reserved_port() as dead:
        ports = f"host=127.0.0.1,127.0.0.1 port={dead},{database.port}"
        front = gateway("--database", f"{database.connection_string('gateway')} {ports}")
        assert [front.ask(1)] == notes([1])


def test_a_database_that_never_greets_is_given_up(gateway):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        where = f"host=127.0.0.1 port={silent.getsockname()[1]}"
        front = gateway("--database", where, "--connect-timeout", "200ms")
        assert front.ask(1) == (502, "the database is down or refuses us\n")


@pytest.mark.parametrize("given", [None, "", "dbname=notes", "host=", "nonsense"])
def test_it_never_leaves_the_choice_of_a_database_to_libpq(launch_server, tmp_path, given):
    flags = [] if given is None else ["--database", given]
    server = launch_server(GATEWAY, "--shards", 1, *flags, env={"PGHOST": str(tmp_path)})
    assert "--database" in server.expect_complaint(2)
