"""The parameters, and the routes that are no burst."""

import json
import resource
import socket
import struct
from collections import Counter

import pytest

from harness.lab import Asking, origin_digest
from harness.programs import LAB, is_sanitized


def test_health_the_front_page_and_an_unknown_path(lab):
    health = lab.get("/health")
    assert health["status"] == "ok" and health["stack"] and health["case"]
    assert "/cache-singleflight" in lab.get("/")["routes"]
    reply, page = Asking(lab.server, "/", {}, accept="text/html,*/*").reply()
    assert reply.getheader("Content-Type").startswith("text/html") and b"<h1>" in page
    assert lab.ask('/no"where').answer(404) == {
        "error": "there is no such route",
        "path": '/no"where',
    }


def test_numbers_are_clamped_and_the_reply_shows_it(lab, start_lab):
    for given, used in {"0": 1, "-7": 1, "129": 128, "9" * 400: 128, "2.9": 2, "": 16}.items():
        assert lab.get("/cache-naive", concurrency=given, cost=1)["concurrency"] == used
    assert lab.get("/cache-singleflight", cost=401)["cost_rounds"] == 400
    assert lab.get("/item", delay_ms=99_999)["delay_ms"] == 10_000  # a hit, so it does not wait
    raised = start_lab("--max-concurrency", 200, "--max-cost", 500)
    report = raised.get("/cache-singleflight", concurrency=999, cost=999)
    assert (report["concurrency"], report["cost_rounds"]) == (200, 500)


@pytest.mark.parametrize("name", ["concurrency", "cost", "delay_ms", "coalesce"])
def test_a_bad_value_gets_400_with_its_name(lab, name):
    for value in ["many", "1x", "nan", "inf", "0x10", "-", " ", "1\0"]:
        assert name in lab.ask("/item", **{name: value}).answer(400)["error"]


def test_a_key_is_cut_between_characters_and_stays_text(lab):
    hostile = '"\\\r\n<b>\0/../'
    cuts = {
        "": "report-alpha",
        "a" * 61: "a" * 60,
        "a" + "🐘" * 20: "a" + "🐘" * 14,
        hostile: hostile,
    }
    for given, used in cuts.items():
        item = lab.get("/item", key=given, cost=1)
        assert (item["key"], item["value_digest"]) == (used, origin_digest(used, 1))
    assert set(lab.get("/cache/state")["entries"]) == set(cuts.values())
    assert lab.get("/item", key=b"\xff")["key"] == "\ufffd"
    assert "\ufffd" in lab.get("/cache/state")["entries"]


def test_entries_have_jittered_lives(start_lab):
    lab = start_lab(ttl="1000s")
    for key in range(60):
        lab.get("/item", key=key, cost=1)
    state = lab.get("/cache/state")
    assert (state["ttl_base_ms"], state["jitter_pct"], state["soft_fraction"]) == (10**6, 25, 0.6)
    for key, entry in state["entries"].items():
        assert entry["hard_ttl_ms"] == 10**6 + entry["jitter_ms"]
        assert entry["soft_ttl_ms"] == pytest.approx(0.6 * entry["hard_ttl_ms"], abs=1)
        assert not entry["soft_expired"] and not entry["hard_expired"]
        assert entry["value_digest"] == origin_digest(key, 1)
    jitters = [entry["jitter_ms"] for entry in state["entries"].values()]
    assert len(jitters) == 60 and -250_000 <= min(jitters) < 0 < max(jitters) <= 250_000


def test_a_value_is_gone_after_its_hard_ttl(start_lab):
    lab = start_lab(ttl="20ms")
    lab.get("/item")
    lab.await_state(lambda state: all(each["hard_expired"] for each in state["entries"].values()))
    assert lab.get("/cache-singleflight")["served_stale"] == 0
    assert lab.computations() >= 2


def test_a_load_outlives_the_client_that_began_it(lab):
    first = lab.ask("/item", delay_ms=1000)
    lab.await_state(lambda state: state["inflight_keys"] == ["report-alpha"])
    second = lab.ask("/item", delay_ms=10_000)
    lab.await_state(lambda state: state["misses"] == 2)
    first.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    first.socket.close()
    assert second.answer()["source"] == "coalesced"
    assert lab.computations() == 1


@pytest.mark.parametrize("coalesce", ["on", "off"])
def test_real_connections_stampede_one_cold_key(lab, coalesce):
    count = 1000 if is_sanitized() else 10_000
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most_files < count + 100:
        pytest.skip(f"the limit on open files is only {most_files}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    clients = [lab.server.connect() for _ in range(count)]
    for client in clients:
        client.sendall(f"GET /item?delay_ms=2000&coalesce={coalesce} HTTP/1.0\r\n\r\n".encode())
    items = [json.loads(each.makefile("rb").read().partition(b"\r\n\r\n")[2]) for each in clients]
    assert {item["value_digest"] for item in items} == {"3b001c40"}
    sources = Counter(item["source"] for item in items)
    assert lab.computations() == sources["origin"]
    if coalesce == "on":
        assert sources["origin"] == 1 and sources["coalesced"] >= 0.9 * count
    else:
        assert sources["origin"] >= 0.9 * count


@pytest.mark.parametrize("flags", ["--store disk", "--store file:", "--ttl 0", "--peers a"])
def test_bad_usage_exits_2_and_names_the_flag(launch, flags):
    assert flags.split()[0] in launch(LAB, *flags.split()).expect_complaint(2)
