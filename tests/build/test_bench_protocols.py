"""The benchmarks of HTTPS, WebSocket and the examples work at a small size, and judge rightly."""

import socket

import pytest

from bench.c10k.report import journal
from bench.c10k.report.record import Record
from bench.c10k.rig import race, redis, servers
from bench.c10k.rig.lane import Effort
from bench.c10k.scenarios import idle, idle_websocket, kv, proxy
from harness.bench import BRIEFLY
from harness.clients import MIB
from harness.programs import BUILD, ECHO, KV
from harness.waiting import PATIENCE_S

CLIENT = [BUILD / "bin" / "burst-client", "--to", "127.0.0.1", "--connections", 1, "--port"]


@pytest.fixture
def verdicts(monkeypatch):
    monkeypatch.setattr(journal, "record", Record())
    journal.begin("a scenario", "")
    return lambda: [verdict.met for *_, verdict in journal.record.judged()]


def served(bench, title):
    return [name for name, row in bench.table(title).items() if row["a second"]["value"] > 0]


def test_https_races_nginx_on_the_same_terms(bench):
    output = bench(f"https {BRIEFLY}").expect_exit(0).output
    assert "speaks TLSv1.3 with TLS_AES_256_GCM_SHA384" in output
    title = "GET /plaintext over TLS, 256 connections"
    assert bench.targets(title) == [("over nginx", "at least 1.1")]
    assert served(bench, title) == ["pinshard", "nginx"]


def test_kv_races_redis_with_both_clients(bench):
    bench(f"kv {BRIEFLY} --connections 5 --requests 20000").expect_exit(0)
    for verb in ("GET", "SET"):
        for client in ("", ", from redis-benchmark"):
            title = f"{verb}, 5 connections, pipelined by 16{client}"
            assert served(bench, title) == ["pinshard", "Redis"]
            assert bench.targets(title) == [("over Redis", "at least 1.2")]


def test_the_client_does_not_count_a_miss_as_a_get(serve, launch):
    client = launch(*CLIENT, serve(KV, "--shards", 1).port, "--redis-gets", 16)
    assert "a wrong byte" in client.expect_complaint(1)


def test_the_client_says_that_a_server_has_no_tls(launch):
    with socket.create_server(("127.0.0.1", 0)) as plain:
        plain.settimeout(PATIENCE_S)
        client = launch(*CLIENT, plain.getsockname()[1], "--tls")
        with plain.accept()[0] as peer:
            peer.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            assert "the TLS handshake failed" in client.expect_complaint(1)


def test_idle_websocket_measures_with_tls_and_without(bench):
    bench("idle-websocket --connections 200 --idle-time 1ms").expect_exit(0)
    title = "Idle WebSocket connections, 200 of them"
    each = {name: row["memory for each"]["value"] for name, row in bench.table(title).items()}
    assert each["with TLS"] > each["without TLS"]
    assert bench.targets(title) == [("memory for each", "at most 1,536 bytes")]


def test_the_proxy_is_watched_through_a_whole_download(bench):
    bench("proxy --megabytes 20 --pace 200 --pause 10ms").expect_exit(0)
    rows = bench.section("20 MB to a client that reads 200 a second")["rows"]
    assert [row["cells"][1]["target"] for row in rows[-2:]] == [
        "at most 16.0 MiB",
        "at most 1.0 MiB",
    ]
    (plot,) = bench.results["scenarios"][0]["plots"]
    assert len(plot["series"][0]["points"]) == 21


def test_a_proxy_that_answers_wrongly_gets_one_line(bench, tmp_path):
    echo = f"'{ECHO}' --listen 127.0.0.1:0 --shards 1 --mode http"
    impostor = tmp_path / "example-proxy"
    impostor.write_text(f"#!/bin/sh\n[ $1 = --version ] || exec {echo}\n")
    impostor.chmod(0o755)
    assert "megabyte 1 is wrong" in bench("proxy", programs=tmp_path).expect_complaint(1)


@pytest.mark.parametrize(
    "samples_mib, peak_mib, due",
    [
        ([20, 26] + [26] * 18, 26, [True, True]),
        ([20] * 19 + [21], 21, [True, True]),
        ([20 + step / 10 for step in range(20)], 22, [True, False]),
        ([20] * 10 + [22] + [20] * 9, 22, [True, False]),
        ([1000] * 20, 1000, [False, True]),
        ([20] * 20, 27, [False, True]),
    ],
    ids=["settles", "at the limit", "creeps", "swells in the pause", "takes it all", "a spike"],
)
def test_flat_memory_neither_grows_nor_starts_high(verdicts, samples_mib, peak_mib, due):
    proxy.judge(10 * MIB, [round(each * MIB) for each in samples_mib], peak_mib * MIB)
    assert verdicts() == due


def test_a_websocket_may_take_a_kibibyte_and_a_half(verdicts):
    for size in (1536, 1537):
        idle.judge_memory(idle.Cost(size, 0, 0, 0), idle_websocket.TARGET_BYTES)
    assert verdicts() == [True, False]


@pytest.mark.parametrize(
    "ours, pipeline, due", [(121, 16, [True]), (119, 16, [False]), (121, 8, [])]
)
def test_kv_is_judged_by_its_rate_and_not_by_its_cpu_time(verdicts, ours, pipeline, due):
    duel = race.Duel([Effort(ours, 1000, 10, 1000, 1)], [Effort(100, 1000, 1000, 1000, 1)])
    kv.show(race.Outcome(servers.example("kv"), duel.ours, {redis.SERVER: duel}), pipeline)
    assert verdicts() == due
