"""What holds a shard for too long is logged with its stack, and holds up nothing else."""

import re
import signal
import time

import pytest

from harness.admin import client_of_each_shard
from harness.clients import ask, receive_line
from harness.waiting import wait_until


@pytest.fixture
def watched(inspect):
    # Long enough that a busy machine does not use up the reports.
    return lambda *flags: inspect("--stall-time", "1s", *flags)


@pytest.mark.parametrize(
    "command, state, function",
    [("spin", "running", "spin_until_released"), ("block", "blocked in", "block_until_released")],
)
def test_a_stall_is_reported_with_its_stack_and_left_undisturbed(watched, command, state, function):
    server, admin = watched()
    stuck, free = client_of_each_shard(server)
    stuck.sendall(f"{command}\n".encode())

    server.expect_log(
        rf"shard-0 has been stalled for \d+ms \(--stall-time\): it is {state}\n(.*\n)*?"
        rf".*    suspect::{function} at inspected_app.cpp:\d+\n(.*\n)*?"
        r".*    suspect::obey at inspected_app.cpp:\d+\n"
    )
    assert ask(free, "shard") == "1"
    assert admin.metrics()['pinshard_stalls_total{shard="0"}'] >= 1

    ask(free, "release")
    assert receive_line(stuck) == "released"
    server.expect_log(r"shard-0 goes on, after a stall of about \d+ms")
    wait_until(lambda: admin.get("/health")[0] == 200, lambda: "good health")


def test_a_stall_after_a_long_rest_is_noticed(watched):
    server, admin = watched()
    stuck, free = client_of_each_shard(server)
    time.sleep(1.5)  # the watcher has gone to sleep by now
    stuck.sendall(b"spin\n")
    admin.await_stall(0)
    ask(free, "release")


def test_the_jobs_in_a_stuck_shards_queue_are_stolen(watched):
    # A turn that is cut short would let the shard run some of them before it sticks.
    server, admin = watched("--max-turn", 0)
    stuck, _ = client_of_each_shard(server)
    assert ask(stuck, "hog 20") == "hog"
    assert admin.metrics()['pinshard_jobs_stolen_total{shard="1"}'] == 20


def test_reports_are_limited_in_rate_and_every_stall_is_counted(inspect):
    server, admin = inspect("--stall-time", "10ms")
    began = time.monotonic()
    stuck, free = client_of_each_shard(server)
    for _ in range(25):
        stuck.sendall(b"spin\n")
        admin.await_stall(0)
        ask(free, "release")
        assert receive_line(stuck) == "released"
        wait_until(lambda: not admin.stats()["shards"][0]["stalled_seconds"], lambda: "its end")

    assert admin.total("pinshard_stalls_total") >= 25
    reports = len(re.findall("has been stalled", server.log))
    assert 5 <= reports <= 6 + (time.monotonic() - began) / 12

    free.sendall(b"block\n")
    server.expect_log(r"shard-1 has been stalled .*\n(.*\n)*?.* suspect::block_until_released")
    ask(stuck, "release")


def test_time_for_which_the_process_was_stopped_makes_no_stall(inspect):
    server, admin = inspect("--stall-time", "6s")
    stuck, free = client_of_each_shard(server)
    stuck.sendall(b"spin\n")
    time.sleep(1.6)  # the watcher has seen it spin by now
    server.send_signal(signal.SIGSTOP)
    time.sleep(6)
    server.send_signal(signal.SIGCONT)
    time.sleep(0.1)  # and has looked again
    ask(free, "release")
    assert receive_line(stuck) == "released"
    assert admin.total("pinshard_stalls_total") == 0


def test_a_programs_own_handler_of_the_signal_is_left_alone(watched):
    server, _ = watched("--take-sigurg")
    stuck, free = client_of_each_shard(server)
    stuck.sendall(b"spin\n")
    server.expect_log(r"shard-0 has been stalled .*: its stack could not be taken")
    ask(free, "release")
    assert receive_line(stuck) == "released"


def test_a_stall_that_holds_up_a_drain_is_named(watched):
    server, admin = watched("--drain-timeout", "100ms")
    stuck, _ = client_of_each_shard(server)
    stuck.sendall(b"spin\n")
    admin.await_stall(0)
    server.send_signal(signal.SIGTERM)
    server.expect_log(
        r"past --drain-timeout, and cannot end while shard-0 is stalled\n(.*\n)*?"
        r".*    suspect::spin_until_released"
    )
    server.send_signal(signal.SIGTERM)
    server.expect_exit(128 + signal.SIGTERM)
