"""The order of an app's hooks and tasks, and what a failure in each of them does."""

import re
import signal

import pytest

from harness.clients import ask, echoes, receive_line, receive_to_end
from harness.programs import SAMPLE_APP

START = ["the start hook began", "the start hook ended", "the main task began"]
STOP = ["the stop hook began", "the stop hook ended"]
LOG_LINE = r"\d{4}-\d\d-\d\dT"


def steps_of(server):
    return re.findall(r"step: (.*)", server.log)


def failure_of(server):
    return server.expect_complaint(1, ignoring=LOG_LINE)


def client_on_shard(server, shard):
    clients = [server.connect() for _ in range(2)]
    return {int(ask(client, "shard")): client for client in clients}[shard]


def test_the_hooks_run_before_and_after_the_main_task(serve):
    server = serve(SAMPLE_APP)
    assert steps_of(server) == START
    assert steps_of(server.stop()) == START + STOP


@pytest.mark.parametrize("how", ["fail", "throw"])
def test_after_a_start_hook_that_fails_nothing_else_runs(launch_server, how):
    server = launch_server(SAMPLE_APP, "--start-hook", how)
    assert f"told to {how}" in failure_of(server)
    assert steps_of(server) == START[:1]


def test_a_signal_cancels_a_start_hook_that_hangs(launch_server):
    server = launch_server(SAMPLE_APP, "--start-hook", "hang")
    server.expect_log(START[0])
    assert steps_of(server.stop()) == START[:1]


def test_the_stop_hook_runs_after_a_main_task_that_failed(serve, launch_server):
    server = launch_server(SAMPLE_APP, listen=f"127.0.0.1:{serve(SAMPLE_APP).port}")
    assert "is in use" in failure_of(server)
    assert steps_of(server) == START + STOP


@pytest.mark.parametrize("how", ["fail", "throw"])
def test_a_stop_hook_that_fails_exits_1(serve, how):
    server = serve(SAMPLE_APP, "--stop-hook", how)
    server.send_signal(signal.SIGTERM)
    assert re.search(f"in the stop hook: .*told to {how}", failure_of(server))


def test_a_stop_hook_that_overruns_the_drain_timeout_is_cancelled(serve):
    server = serve(SAMPLE_APP, "--stop-hook", "hang", "--drain-timeout", "100ms")
    server.send_signal(signal.SIGTERM)
    assert re.search("in the stop hook: .*timed out", failure_of(server))
    assert steps_of(server) == START + STOP[:1]


@pytest.mark.parametrize("shard", [0, 1])
def test_a_background_task_outlives_its_handler_and_the_drain(serve, shard):
    server = serve(SAMPLE_APP, "--shards", 2, "--drain-timeout", "1h")
    with client_on_shard(server, shard) as starter:
        ask(starter, "tick")
    last = server.connect()
    assert ask(last, "outlast") == "waiting"

    server.send_signal(signal.SIGTERM)
    assert receive_line(last) == "the ticker ran during the drain"
    server.expect_exit(0)
    assert steps_of(server) == START + ["the last handler ended", "the ticker ended"] + STOP
    assert f"shard-{shard}: step: the ticker ended" in server.log


def test_a_background_task_that_succeeds_or_hangs_disturbs_nothing(serve):
    server = serve(SAMPLE_APP, "--drain-timeout", "1h")
    client = server.connect()
    ask(client, "spawn succeed")
    ask(client, "spawn hang")
    assert echoes(client)
    assert steps_of(server.stop()) == START + STOP


@pytest.mark.parametrize("shard", [0, 1])
@pytest.mark.parametrize("how", ["fail", "throw"])
def test_a_background_task_that_fails_drains_the_server_and_exits_1(serve, how, shard):
    server = serve(SAMPLE_APP, "--shards", 2)
    client = client_on_shard(server, shard)
    ask(client, f"spawn {how}")
    assert receive_to_end(client) == b""
    assert re.search(f"in a background task: .*told to {how}", failure_of(server))
    assert steps_of(server) == START + STOP


def test_a_handler_that_throws_ends_only_its_own_connection(serve):
    server = serve(SAMPLE_APP, "--shards", 1)
    bystander, victim = server.connect(), server.connect()
    victim.sendall(b"owed\nthrow a spanner\n")
    assert receive_to_end(victim) == b"owed\n"
    server.expect_log("warning shard-0: a connection's handler failed: .*a spanner")
    assert echoes(bystander)
    assert echoes(server.connect())


def test_a_background_task_that_is_spawned_too_late_never_starts(serve):
    server = serve(SAMPLE_APP, "--shards", "2")
    assert ask(client_on_shard(server, 1), "late") == "late"
    assert steps_of(server.stop()) == START + STOP


def test_a_handler_on_any_shard_can_stop_the_program_as_a_signal_would(serve):
    server = serve(SAMPLE_APP, "--shards", 2)
    with client_on_shard(server, 1) as client:
        assert ask(client, "stop") == "stop"
    assert steps_of(server.expect_exit(0)) == START + STOP


def test_what_was_logged_just_before_a_misuse_is_not_lost(serve):
    server = serve(SAMPLE_APP)
    server.connect().sendall(b"misuse\n")
    log = server.expect_exit(-signal.SIGABRT).log
    assert log.index("last words") < log.index("the value of a failed result was used")
