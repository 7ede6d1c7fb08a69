"""`pinshard plan`, from given times and from a running server."""

import json
import signal

import pytest

from harness.output import missing_from
from harness.programs import CLI, ECHO

DATABASE_CALL = "--cores 8 --io 80ms --cpu 5ms"


@pytest.fixture
def plan(launch):
    return lambda words: launch(CLI, "plan", *words.split())


@pytest.fixture
def forecast(plan):
    return lambda words: json.loads(plan(f"{words} --json").expect_exit(0).output)


@pytest.mark.parametrize(
    "cores, io, cpu, concurrency, ceiling, bound_by",
    [
        (1, 80, 1, 81, 1000, "waiting"),
        (8, 80, 1, 648, 8000, "waiting"),
        (8, 80, 34, 27, 8000 / 34, "waiting"),
        (8, 80, 5, 136, 1600, "waiting"),
        (2, 50, 5, 22, 400, "waiting"),
        (4, 0, 2, 4, 2000, "cpu"),
        (1, 2.1, 0.3, 8, 1000 / 0.3, "waiting"),  # 9 in floating point
    ],
)
def test_known_answers(forecast, cores, io, cpu, concurrency, ceiling, bound_by):
    found = forecast(f"--cores {cores} --io {io}ms --cpu {cpu}ms")
    assert (found["concurrency"], found["bound_by"]) == (concurrency, bound_by)
    assert found["requests_per_second"] == pytest.approx(ceiling)
    assert found["cpu_fraction"] == pytest.approx(cpu / (cpu + io))


@pytest.mark.parametrize(
    "supply, first, in_flight",
    [
        ("--pool 136", "cores", 136),
        ("--pool 17", "pool", 17),
        ("--open-files 280 --request-files 2", "open_files", 100),
        ("--memory 1MiB --request-memory 64KiB --pool 17", "memory", 16),
    ],
)
def test_the_tightest_limit_is_named(forecast, supply, first, in_flight):
    found = forecast(f"{DATABASE_CALL} {supply}")
    assert (found["limited_by"], found["concurrency"]) == (first, 136)
    assert found["limits"][first] == {
        "concurrency": in_flight,
        "requests_per_second": pytest.approx(in_flight / 0.085),
    }


@pytest.mark.parametrize(
    "flags, in_flight, cores, short_of",
    [
        ("--rate 1000", 85, 5, []),
        ("--rate 1600", 136, 8, []),
        ("--rate 1601", 137, 9, ["cores"]),
        ("--rate 1000 --pool 84", 85, 5, ["pool"]),
    ],
)
def test_what_a_rate_implies(forecast, flags, in_flight, cores, short_of):
    needed = forecast(f"{DATABASE_CALL} {flags}")["rate"]
    assert (needed["concurrency"], needed["cores"]) == (in_flight, cores)
    assert (needed["short_of"], needed["fits"]) == (short_of, not short_of)


def test_the_text_gives_the_same_figures(plan):
    assert not missing_from(
        plan(f"{DATABASE_CALL} --pool 50 --rate 1000").expect_exit(0).output,
        "bound by +waiting",
        "concurrency +136 requests",
        "ceiling +1,600 requests a second",
        "limited by +the pool",
        "1,000 a second is too much for the pool",
    )


@pytest.mark.parametrize(
    "words, complaint",
    [
        ("--cpu 0 --io 1ms", "--cpu: '0' is not a time from 1ns"),
        ("--cpu 0ms --io 1ms", "--cpu: '0ms' is not a time from 1ns"),
        ("--cpu=-1ms --io 1ms", "--cpu: '-1ms' is not a time: it cannot be negative"),
        ("--cpu 1ms --io -1ms", "--io: '-1ms' is not a time: it cannot be negative"),
        ("--cpu 5 --io 1ms", "--cpu: '5' is not a time: write it with a unit"),
        ("--cpu 1ms --io 80", "--io: '80' is not a time: write it with a unit"),
        ("--cpu 1ms --io 2h", "--io: '2h' is not a time from 0 to 1h"),
        ("--cpu 1ms", "--io is missing"),
        ("--cpu 1ms --io 1ms --cores 0", "--cores: "),
        ("--cpu 1ms --io 1ms --rate 0", "--rate: "),
        ("--cpu 1ms --admin 1", "leave out --cpu and --io"),
        ("--cpu 1ms --io 1ms --duration 5s", "--duration is only for --admin"),
    ],
)
def test_bad_usage_is_named(plan, words, complaint):
    assert complaint in plan(words).expect_complaint(2)


def test_times_are_taken_from_a_running_server(inspect, forecast, load_http):
    server, admin = inspect("--mode", "http", "--wait", "20ms", "--work", "1ms", program=ECHO)
    client = load_http(server.port, connections=4, duration="10min")
    admin.await_total("pinshard_open_connections", 4)

    found = forecast(f"--admin {admin.port} --duration 1s --cores 3")
    client.send_signal(signal.SIGKILL)
    client.expect_exit(-signal.SIGKILL)
    # Only lower bounds, since a slow machine can add any amount to either.
    assert found["cpu_seconds"] > 0.0005
    assert found["cpu_seconds"] + found["io_seconds"] >= 0.021
    assert all(found["measured"][key] > 0 for key in ("seconds", "requests", "busy_share"))
    assert found["requests_per_second"] == pytest.approx(3 / found["cpu_seconds"])


def test_a_server_without_load_cannot_be_measured(inspect, plan):
    _, admin = inspect()
    complaint = plan(f"--admin {admin.port} --duration 10ms").expect_complaint(1)
    assert "finished no requests in 10ms" in complaint


def test_an_unreachable_admin_address_is_named(plan, closed_port):
    complaint = plan(f"--admin {closed_port}").expect_complaint(1)
    assert f"cannot reach 127.0.0.1:{closed_port} (Connection refused)" in complaint
