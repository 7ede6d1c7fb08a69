"""The benchmarks of overload, restarts and rebalancing work at a small size."""

import re
import signal
from datetime import datetime, timezone

import pytest

from bench.c10k.rig import machine
from bench.c10k.scenarios import rebalance
from harness.output import missing_from
from harness.programs import CLI, ECHO
from harness.waiting import wait_until
from harness.wrapper import Wrapper

FEW_RESTARTS = "restarts --restarts 2 --interval 100ms --rate 500"


@pytest.fixture
def wrapper(tmp_path):
    return Wrapper(tmp_path, ECHO)


@pytest.fixture
def bench(bench, wrapper, tmp_path):
    """The server is started by a shell script, which runs `then`."""

    def start(words, then=f'exec "{ECHO}" "$@"'):
        (tmp_path / CLI.name).symlink_to(CLI)
        wrapper.write(then)
        return bench(words, programs=tmp_path)

    return start


def test_overload_judges_each_target_and_shows_the_contrast(bench):
    run = bench("overload --work 1ms --connections 20 --settle-time 20ms --duration 50ms")
    output = run.expect_exit(0).output
    for handler in ("inline", "in jobs"):
        assert not missing_from(
            output,
            rf"1.00 ms of work for each request, {handler}\n +peak goodput +[1-9]",
            rf"2 times the peak, {handler}\n +goodput +\d.* of peak, .*target at least 0.9",
            rf"10 times the peak, {handler}\n.*\n +p99 of the admitted +\d.*target at most 50 ms",
            rf"10 times the peak, {handler} --shed-delay 0\n(.*\n){{2}} +refused +0.0% ",
        ), output
    assert len(re.findall(r"memory +\d.* MiB, then \+\d.*target flat", output)) == 4, output


def test_restarts_judges_each_target_and_leaves_no_process(bench, wrapper):
    output = bench(FEW_RESTARTS).expect_exit(0).output
    assert not missing_from(
        output,
        r"restarts under load +\d +target 2",
        r"Kept-alive connections\n +requests +1,280 on ",
        r"for each request\n +requests +320 on 320 connections",
        r"worst latency +\d",
    ), output
    assert output.count("target none: met") == 6, output
    assert wrapper.processes() == []


def test_restarts_counts_requests_that_the_load_tool_sent_again(bench):
    run = bench(FEW_RESTARTS, then=f'exec "{ECHO}" "$@" --drain-timeout 1ms')
    output = run.expect_exit(0).output
    assert re.search(r"reset or closed on +[1-9]\d* requests +target none: missed", output), output


def test_a_restart_that_fails_gets_one_line(bench, wrapper):
    # The path is that of a descriptor, whose number in a successor is a listening socket's.
    run = bench(FEW_RESTARTS, then=f'exec 3<"{ECHO}"; exec /proc/self/fd/3 "$@"')
    assert "the restart has failed" in run.expect_complaint(1)
    assert wrapper.processes() == []


def test_interrupted_restarts_leave_no_process(bench, wrapper):
    run = bench("restarts --restarts 1000 --interval 100ms --rate 500")
    wait_until(lambda: len(wrapper.processes()) > 2, lambda: "the second successor")
    run.send_signal(signal.SIGINT)
    assert "interrupted" in run.expect_complaint(128 + signal.SIGINT)
    assert wrapper.processes() == []


def test_rebalance_judges_each_target(bench):
    if len(machine.allowed_cores()) < 2:
        pytest.skip("this machine has one core")
    run = bench("rebalance --pairs 1 --connections 4 --settle-time 100ms --duration 100ms")
    output = run.expect_exit(0).output
    rows = (
        r".*\n +an even spread +[1-9].*"
        r"\n +all on one shard +\d.*target at least 0.9.*"
        r"\n +--rebalance off +\d.*target about half.*"
        r"\n +the busier shard +\d+%, \d+%, (9\d|100)% .*"
        r"\n +moves before 0.1 s +\d.*"
        r"\n +moves after +\d.*target none"
    )
    assert not missing_from(output, "--mode tcp" + rows, "--mode http" + rows), output


def test_moves_are_divided_at_the_mark():
    log = (
        "2026-03-01T09:00:00.000Z notice shard-0: listening on 127.0.0.1:7070 with 2 shards\n"
        "2026-03-01T09:00:00.500Z info shard-1: moved 12 connections from shard 1 to shard 0\n"
        "2026-03-01T09:00:01.999Z info shard-1: moved 1 connection from shard 1 to shard 0\n"
        "2026-03-01T09:00:02.000Z info shard-0: moved 2 connections from shard 0 to shard 1\n"
    )
    mark = datetime(2026, 3, 1, 9, 0, 2, tzinfo=timezone.utc).timestamp()
    assert rebalance.count_moves(log, mark) == (13, 2)
