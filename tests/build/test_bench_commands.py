"""./dev run, the overview and the smaller scenarios work at a small size, and explain failures."""

import re
import signal

import pytest

from bench.c10k.catalogue import SCENARIOS
from bench.c10k.rig import machine
from harness import confinement
from harness.bench import BRIEFLY
from harness.output import missing_from
from harness.programs import BUILD
from harness.waiting import wait_until


def test_run_prints_the_rate_the_latency_and_the_cost_of_a_connection(bench):
    output = bench("run --connections 200 --duration 1s").expect_exit(0).output
    assert not missing_from(
        output,
        r"connections +200\n",
        r"requests +[\d,]+, every byte checked, no errors",
        r"requests per second +[1-9]",
        r"latency +p50 .*, p99 ",
        r"server memory +\d.* per connection",
        r"server CPU +\d.* per request",
    ), output


def test_the_overview_goes_on_after_a_failure_and_writes_one_report(bench, tmp_path):
    for name in ("pinshard-echo", "burst-client", "bare-uring-echo"):
        (tmp_path / name).symlink_to(BUILD / "bin" / name)
    overview = bench(f"{BRIEFLY} --peers uring --only bypass,connect,skew", programs=tmp_path)
    assert "bypass failed: there is no program" in overview.expect_complaint(1)
    assert re.search(r"== [01] of 1 targets met", overview.output), overview.output
    results = bench.results
    assert [each["name"] for each in results["scenarios"]] == ["bypass", "connect", "skew"]
    assert results["machines"]["this machine"]["kernel"].startswith("Linux ")
    assert results["command"].startswith("./dev bench overview --pairs 1")
    page = (bench.folder / "report.html").read_text()
    assert not missing_from(page, "bypass failed", 'id="skew"', "bare io_uring", "Where it ran")


def test_the_overview_passes_the_choice_of_peers_to_idle(bench):
    bench("--peers epoll --only idle").expect_exit(0)
    assert list(bench.table("Idle TCP connections, 10,000 of them")) == ["pinshard", "bare epoll"]


def test_an_interrupted_run_reports_what_it_had_measured(bench):
    counts = ",".join(map(str, range(1, 1000)))
    run = bench(f"echo {BRIEFLY} --peers none --connections {counts}")
    wait_until(lambda: "2 connections" in run.output, lambda: f"a result in {run.output}")
    run.send_signal(signal.SIGINT)
    run.expect_exit(128 + signal.SIGINT)
    assert bench.table("Echo of 64 bytes, 1 connection")["pinshard"]["a second"]["value"] > 0
    assert bench.results["failures"] == ["the run ended early: it was interrupted"]


def test_jobs_judges_each_target(bench):
    if len(machine.allowed_cores()) < 2:
        pytest.skip("this machine has one core")
    output = bench("jobs --pairs 1 --tasks 10000 --latency-time 200ms").expect_exit(0).output
    assert not missing_from(
        output,
        r"stealing +\d.*target at least 1.8",
        r"--steal off +\d.*target no gain",
        r"from 100 tasks +\d.*target at most 1.1",
        r"p95 +\d.*target at most 1,000 µs",
        r"echo +[1-9][\d,]+ against [1-9][\d,]+ +target at most 20 more",
        r"memory for each .*target at most 256",
    ), output


def test_stampede_judges_each_target(bench):
    if len(machine.allowed_cores()) < 2:
        pytest.skip("this machine has one core")
    output = bench("stampede --pairs 1 --latency-time 200ms").expect_exit(0).output
    assert not missing_from(
        output,
        r"speed on two +\d.*target at least 1.8",
        r"bursts meanwhile +[1-9]",
        r"p95 +\d.*target at most 1,000 µs",
    ), output


@pytest.mark.parametrize("command", ["run", "echo", "idle", "soak"])
def test_too_few_open_files_gets_one_line(bench, command):
    line = bench(command, under=confinement.open_files(1000)).expect_complaint(1)
    assert "the hard limit is 1,000" in line and "ulimit -n" in line


def test_a_missing_program_gets_one_line(bench, tmp_path):
    line = bench("run --connections 10", programs=tmp_path).expect_complaint(1)
    assert "build it with ./dev build" in line


def test_a_report_that_cannot_be_written_is_refused_before_the_run(bench):
    bench.folder.write_text("a file")
    run = bench("echo")
    assert "give another --out" in run.expect_complaint(1) and not run.output


BAD_USAGE = {
    "run --connections 0": "--connections",
    "run --duration soon": "--duration",
    "echo --nope": "--nope",
    "echo --connections 1,,2": "'' is not a positive whole number",
    "echo --burst-time 11s": "at most 10s",
    "echo --peers seastar": "'seastar' is no peer: choose from uring",
    "echo --server ./mine": "such as 'mine=./server",
    'echo --server "a=b \'c"': "cannot split",
    "echo --server Go=./mine": "already a server called 'Go'",
    "echo --server-shell env": "needs --server-address",
    "echo --server-shell env --server-address far": "not a machine's IPv4 address",
    "connect --connections 257": "over the limit of 256",
    "echo --size 64,99999999": "over the limit of 16777216",
    "soak --duration 73h": "not a time from 1ms to 72h",
    "--pairs 3 echo": "before any flag: ./dev bench echo",
    "--only jobs": "no scenario of the overview",
}


@pytest.mark.parametrize("words", BAD_USAGE)
def test_bad_usage_exits_2_with_one_line(bench, words):
    assert BAD_USAGE[words] in bench(words).expect_complaint(2)


def test_help_names_every_scenario(bench):
    output = bench("--help").expect_exit(0).output
    assert not missing_from(output, *(rf"\n +{name}\s" for name in SCENARIOS)), output
