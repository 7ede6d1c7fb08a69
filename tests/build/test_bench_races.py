"""Each scenario that races the peers works at a small size, and judges its targets."""

import shutil

import pytest

from bench.c10k.rig import machine, sampler
from harness.bench import BRIEFLY, guest
from harness.programs import BUILD

ECHO_PEERS = ["bare io_uring", "bare epoll", "threads", "libuv", "Asio", "Tokio", "Go"]
HTTP_PEERS = ["bare io_uring", "h2o", "nginx", "Go"]


@pytest.fixture(autouse=True)
def every_peer():
    names = ("libuv-echo", "asio-echo", "h2o-http", "tokio-peer", "go-peer")
    missing = [name for name in names if not (BUILD / "bin" / name).exists()]
    missing += [name for name in ("nginx", "wrk") if not shutil.which(name)]
    if missing:
        pytest.skip(f"{', '.join(missing)} could not be installed")


@pytest.fixture
def two_cores():
    if len(machine.allowed_cores()) < 2:
        pytest.skip("this machine has one core")


def expect_rates(table, rivals):
    assert list(table) == ["pinshard", *rivals]
    for name, row in table.items():
        assert all(row[each]["value"] > 0 for each in ("a second", "server CPU", "client CPU"))
        assert row["limit"] in ("server", "client", "both", "neither")
        assert row["lead in rate?"] == ("" if name == "pinshard" else "inconclusive")


def test_echo_races_every_peer_at_each_size_and_count(bench):
    bench(f"echo {BRIEFLY} --connections 1,100").expect_exit(0)
    for title in ("64 bytes, 1 connection", "16,384 bytes, 100 connections"):
        expect_rates(bench.table(f"Echo of {title}"), ECHO_PEERS)
    assert bench.targets("Echo of 64 bytes, 1 connection") == [("over Tokio", "at least 1.8")]
    bare, frameworks, go = bench.targets("Echo of 64 bytes, 100 connections")
    assert (bare, go) == (("over bare io_uring", "at least 0.97"), ("over Go", "at least 1.3"))
    assert frameworks[1] == "behind no framework" and "bare" not in frameworks[0]
    assert "Tokio" in (bench.folder / "echo-16384.svg").read_text()
    versions = bench.results["versions"]
    assert all(any(map(str.isdigit, versions[name])) for name in ["pinshard", *ECHO_PEERS])


def test_epoll_races_the_bare_epoll_loop(bench):
    bench(f"epoll {BRIEFLY} --connections 50").expect_exit(0)
    title = "Echo on epoll, 50 connections"
    expect_rates(bench.table(title), ["bare epoll"])
    assert bench.targets(title) == [("over bare epoll", "at least 0.95")]


def test_connect_races_every_peer(bench):
    bench(f"connect {BRIEFLY} --connections 4").expect_exit(0)
    expect_rates(bench.table("Connections that open, echo once and reset, 4 at once"), ECHO_PEERS)


def test_http_races_every_peer_plain_and_pipelined(bench):
    bench(f"http {BRIEFLY} --wrk-pairs 1").expect_exit(0)
    title = "GET /plaintext, 256 connections"
    expect_rates(bench.table(title), HTTP_PEERS)
    assert [target for _, target in bench.targets(title)] == [
        f"at least {each}" for each in (0.92, 1.1, 1.2)
    ]
    assert bench.targets(f"{title}, pipelined by 16") == [("over h2o", "at least 8")]
    (samples, *_) = bench.section(f"{title}, pipelined by 16")["samples"]
    assert samples["ours"][0]["requests"] % 16 == 0
    expect_rates(bench.table(f"{title}, from wrk"), HTTP_PEERS)


def test_idle_finds_that_a_thread_costs_more_than_a_task(bench):
    bench("idle --connections 1000 --idle-time 1ms --peers threads,nginx").expect_exit(0)
    title = "Idle TCP connections, 1,000 of them"
    each = {name: row["memory for each"]["value"] for name, row in bench.table(title).items()}
    assert 0 < each["pinshard"] < 4096 < each["threads"]
    assert bench.targets(title) == [("memory for each", "at most 512 bytes"), ("wake-ups", "none")]
    assert list(bench.table("Idle HTTP connections, 1,000 of them")) == ["pinshard", "nginx"]
    assert "threads" in (bench.folder / "idle-tcp.svg").read_text()


def test_latency_offers_the_rates_that_it_names(bench):
    bench("latency --pairs 1 --burst-time 50ms --load 1,2 --peers go").expect_exit(0)
    _, *sections = bench.results["scenarios"][0]["sections"]
    assert len(sections) == 2
    for section in sections:
        offered = int(section["title"].split()[0].replace(",", ""))
        (samples,) = section["samples"]
        (burst,) = samples["theirs"]
        assert burst["requests"] <= offered * 0.05 + 1
        # It gives up the rest only when it is four bursts late.
        assert burst["requests"] >= offered * 0.05 - 2 or burst["elapsed_ns"] >= 4 * 50e6
        assert 0 < burst["p50_ns"] <= burst["p99_ns"] <= burst["p999_ns"]
    assert "p99" in (bench.folder / "latency.svg").read_text()


def test_skew_judges_one_shard_and_reports_two(bench, two_cores):
    bench("skew --pairs 1 --burst-time 100ms").expect_exit(0)
    title = "One request in 100 computes for 1 ms, on"
    gos = ["Go", "Go, with Gosched", "Go, with a spare thread"]
    assert bench.targets(f"{title} 1 shard") == [
        ("over pinshard --inline", "at least 5"),
        *((f"over {name}", "at least 1") for name in gos),
    ]
    assert list(bench.table(f"{title} 2 shards")) == ["pinshard", "pinshard --inline", *gos]
    samples = bench.section(f"{title} 1 shard")["samples"]
    assert any(each["theirs"][0]["p999_ns"] >= 1e6 for each in samples)
    assert bench.targets(f"{title} 2 shards") == []


def test_scaling_marks_where_the_load_shares_the_cores(bench, two_cores):
    cpus = ["taskset", "--cpu-list", machine.cpu_list(machine.two_cores())]
    bench(f"scaling {BRIEFLY} --connections 20", under=cpus).expect_exit(0)
    one, two = (bench.table(f"Echo on 20 connections, {n}") for n in ("1 shard", "2 shards"))
    assert list(two) == ["pinshard", "pinshard on 1", "libuv", "Asio", "Tokio", "Go"]
    apart = [name for name, row in two.items() if row["limit"] != "shared cores"]
    assert apart == ["pinshard on 1"]
    assert "shared cores" not in [row["limit"] for row in one.values()]
    assert 0 < two["pinshard"]["balance"]["value"] <= 1


def test_primitives_races_go_tokio_and_a_cache_line(bench, two_cores):
    bench("primitives --pairs 1 --operations 1000").expect_exit(0)
    title = "A round trip through two channels"
    assert list(bench.table(title)) == ["pinshard", "Go", "Tokio", "pinshard's jobs"]
    assert all(row["each"]["value"] > 0 for row in bench.table(title).values())
    _, *sections = bench.results["scenarios"][0]["sections"]
    assert [bench.targets(each["title"]) for each in sections] == [
        [("over Go", "at least 5")],
        [("over Go", "at least 5")],
        [("over Tokio", "at least 3")],
        [("in bare round trips", "at most 2.5")],
        [("each", "at most 60 ns")],
    ]


def test_user_time_finds_that_python_takes_more_than_pinshard(bench):
    if refusal := sampler.refusal():
        pytest.skip(refusal)
    bench(f"user-time --pairs 1 --burst-time 200ms {guest('Python')}").expect_exit(0)
    title = "User-space time for an echo, 100 connections, --spin 0"
    assert bench.table(title)["Python"]["lead"]["value"] > 1
    assert bench.targets(title) == [("each", "at most 150 ns")]
