"""/metrics, /stats and /health, and the life of the port that serves them."""

import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

import pytest

from harness.admin import Admin, client_of_each_shard
from harness.clients import ask, echoes, receive_line
from harness.programs import ECHO, SAMPLE_APP
from harness.threads import threads_of
from harness.waiting import PATIENCE_S, wait_until


def complaints_of_promtool(page):
    ended = subprocess.run(
        ["promtool", "check", "metrics"],
        input=page,
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
    )
    return ended.returncode, ended.stdout + ended.stderr


def test_it_is_off_unless_asked_for(serve):
    server = serve(ECHO)
    assert "admin" not in server.log
    assert "admin" not in [thread.name for thread in threads_of(server)]


def test_promtool_accepts_the_page_whatever_text_is_in_a_label(inspect):
    server, admin = inspect()
    client = server.connect()
    client.sendall(b'count a "quote", a \\ and \xff\n')
    assert receive_line(client) == "count"
    assert ask(client, "measure 50") == "measure"

    page = admin.text("/metrics")
    assert complaints_of_promtool(page) == (0, "")
    assert 'item="a \\"quote\\", a \\\\ and \ufffd\\n"} 1\n' in page
    assert complaints_of_promtool(page.replace('\\"', '"'))[0] != 0


def test_a_programs_own_metrics_are_kept_for_each_shard(inspect):
    server, admin = inspect()
    first, second = client_of_each_shard(server)
    for client, size in [(first, 10), (first, 11), (second, 500)]:
        ask(client, f"measure {size}")

    metrics = admin.metrics()
    buckets = [f'order_size_bytes_bucket{{shard="0",le="{le}"}}' for le in ("10", "100", "+Inf")]
    assert [metrics[each] for each in buckets] == [1, 2, 2]
    assert metrics['order_size_bytes_sum{shard="1"}'] == 500
    assert metrics['last_order_bytes{shard="0"}'] == 11
    sizes = {each["name"]: each for each in admin.stats()["metrics"]}["order_size_bytes"]
    assert (sizes["bounds"], sizes["counts"], sizes["sum"]) == ([10, 100], [1, 1, 1], 521)


def test_connections_requests_and_bytes_are_counted_without_its_own(inspect):
    server, admin = inspect("--wait", "20ms", program=ECHO)
    clients = [server.connect() for _ in range(6)]
    assert [ask(client, "1234") for client in clients] == ["1234"] * 6

    admin.await_total("pinshard_requests_total", 6)
    admin.await_total("pinshard_bytes_sent_total", 30)
    metrics = admin.metrics()
    assert [metrics[f'pinshard_open_connections{{shard="{n}"}}'] for n in (0, 1)] == [3, 3]
    assert admin.total("pinshard_bytes_received_total") == 30
    assert admin.total("pinshard_request_seconds_count") == 6
    assert admin.total("pinshard_request_seconds_sum") >= 6 * 0.019
    assert metrics['pinshard_request_seconds_bucket{shard="0",le="0.016384"}'] == 0
    assert admin.total("pinshard_queue_delay_seconds_count") >= 6

    clients.pop().close()
    admin.await_total("pinshard_open_connections", 5)


def test_each_request_over_http_is_counted(inspect):
    server, admin = inspect("--mode", "http", program=ECHO)
    server.connect().sendall(b"GET /plaintext HTTP/1.1\r\nHost: a\r\n\r\n" * 7)
    admin.await_total("pinshard_requests_total", 7)


def test_busy_time_is_that_of_the_shard_that_worked(inspect):
    server, admin = inspect("--work", "300ms", "--inline", "--stall-time", 0, program=ECHO)
    assert echoes(server.connect())
    stats = admin.stats()
    worker = max(stats["shards"], key=lambda shard: shard["counters"]["bytes_received"])
    assert 0.3 <= worker["busy_seconds"] <= stats["uptime_seconds"] + 0.1
    assert (stats["format"], stats["pid"], stats["state"]) == (1, server.pid, "serving")


def test_it_answers_while_every_shard_is_stuck(inspect):
    server, admin = inspect()
    for client in client_of_each_shard(server):
        client.sendall(b"block\n")
    admin.await_stall(0)
    admin.await_stall(1)

    status, body = admin.get("/health")
    assert status == 503 and re.match(r"shard-0 has been stalled for \d+ms", body)
    assert admin.total("pinshard_open_connections") == 2
    assert "shard-1 has not answered" in admin.text("/tasks")
    assert admin.text("/trace?seconds=0.01").count('"name":"stalled"') == 2
    server.send_signal(signal.SIGKILL)
    server.expect_exit(-signal.SIGKILL)


@pytest.mark.parametrize("sent", [b"", b"GET /hea"], ids=["nothing", "half a request"])
def test_silent_clients_cannot_take_all_of_its_places(inspect, sent):
    _, admin = inspect("--stall-time", 0)
    with ExitStack() as stack:
        where = ("127.0.0.1", admin.port)
        silent = [stack.enter_context(socket.create_connection(where)) for _ in range(40)]
        for client in silent:
            client.sendall(sent)
        assert admin.get("/health") == (200, "ok\n")

        # It has not waited for the first to time out, who can still be served.
        silent[0].settimeout(PATIENCE_S)
        silent[0].sendall(b"GET /health HTTP/1.1\r\nHost: a\r\n\r\n".removeprefix(sent))
        assert receive_line(silent[0]).startswith("HTTP/1.1 200")


def test_health_follows_the_servers_life(launch_server, tmp_path):
    gate = tmp_path / "gate"
    server = launch_server(SAMPLE_APP, "--admin", 0, "--gate", gate, "--stall-time", 0)
    admin = Admin(server)
    assert admin.get("/health") == (503, "starting\n")
    gate.touch()
    client = server.await_listening().connect()
    assert admin.get("/health") == (200, "ok\n")

    assert ask(client, "hold") == "hold"
    server.send_signal(signal.SIGTERM)
    wait_until(lambda: admin.get("/health") == (503, "draining\n"), lambda: "a drain")
    server.send_signal(signal.SIGTERM)
    server.expect_exit(128 + signal.SIGTERM)


def test_it_stays_healthy_on_one_port_through_restarts(serve, lineage, deploy):
    server = serve(deploy(), "--admin", 0, "--stall-time", 0)
    servers, admin = lineage(server), Admin(server)
    for _ in range(3):
        servers.send_signal(signal.SIGUSR2)
        assert [admin.get("/health") for _ in range(20)] == [(200, "ok\n")] * 20
        servers.await_takeover()
    servers.await_predecessors()
    assert admin.stats()["pid"] == servers.pids[-1]
    assert echoes(server.connect())


def test_a_successor_answers_only_once_it_serves(serve, lineage, tmp_path):
    gate = tmp_path / "gate"
    gate.touch()
    server = serve(SAMPLE_APP, "--admin", 0, "--gate", gate)
    servers, admin = lineage(server), Admin(server)
    gate.unlink()
    servers.send_signal(signal.SIGUSR2)
    servers.await_log("admin port at", 2)
    # While the old one is stopped, only the new one could accept.
    server.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(admin.stats)
        wait([asked], timeout=0.3)
        server.send_signal(signal.SIGCONT)
        assert asked.result()["pid"] == server.pid
    gate.touch()
    servers.await_takeover()


def test_a_drain_after_a_failure_is_not_healthy(inspect):
    server, admin = inspect(program=SAMPLE_APP)
    assert ask(server.connect(), "hold") == "hold"
    server.connect().sendall(b"spawn fail\n")
    wait_until(lambda: admin.get("/health") == (503, "draining\n"), lambda: "a drain")
    server.send_signal(signal.SIGKILL)
    server.expect_exit(-signal.SIGKILL)


def test_the_manager_is_not_told_of_readiness_on_its_account(launch_server, manager, tmp_path):
    gate = tmp_path / "gate"
    flags = ["--admin", 0, "--gate", gate, "--listen-late"]
    server = launch_server(SAMPLE_APP, *flags, env=manager.environment)
    assert Admin(server).get("/health")[0] == 503
    manager.socket.settimeout(0.5)
    with pytest.raises(TimeoutError):
        manager.next_from(server.pid)
    manager.socket.settimeout(PATIENCE_S)
    gate.touch()
    assert "READY=1" in manager.next_from(server.pid)


def test_it_only_shows_things(inspect):
    _, admin = inspect()
    assert "/metrics" in admin.text("/")
    assert admin.get("/elsewhere")[0] == 404
    assert admin.get("/metrics", method="POST")[0] == 405


def test_a_port_in_use_is_a_failure_to_start(launch_server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        server = launch_server(ECHO, "--shards", 1, "--admin", taken.getsockname()[1])
        assert re.search(r"--admin.* in use", server.expect_complaint(1))


@pytest.mark.parametrize(
    "flag, value",
    [("--admin", "70000"), ("--admin", "nowhere"), ("--stall-time", "5"), ("--stall-time", "10us")],
)
def test_a_bad_value_names_its_flag(launch_server, flag, value):
    assert flag in launch_server(ECHO, flag, value).expect_complaint(2)
