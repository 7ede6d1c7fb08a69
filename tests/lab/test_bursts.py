"""What a burst reports, for each way to serve it."""

import pytest

from harness.lab import origin_digest

OUTCOMES = ("origin_computations", "cache_hits", "coalesced_waiters", "served_stale")
FIELDS = {*OUTCOMES, "variant", "key", "concurrency", "cost_rounds", "stampede_depth", "wall_ms"}
FIELDS |= {"p99_wait_ms", "max_wait_ms", "value_digest", "ttl_base_ms", "jitter_pct", "note"}
FIELDS |= {"by_shard", "steals"}
BURSTS = ["/cache-naive", "/cache-lock-only", "/cache-singleflight"]


def outcomes(report):
    return tuple(report[name] for name in OUTCOMES)


def test_the_defaults_and_the_known_digests(start_lab):
    lab = start_lab(ttl=None)
    report = lab.get("/cache-naive")
    assert set(report) >= FIELDS
    assert (report["key"], report["concurrency"], report["cost_rounds"]) == ("report-alpha", 16, 40)
    assert (report["ttl_base_ms"], report["jitter_pct"]) == (4000, 25)
    assert report["value_digest"] == "3b001c40"
    assert lab.get("/cache-singleflight", key="k")["value_digest"] == "92115bc0"


@pytest.mark.parametrize("shards", [1, 3])
@pytest.mark.parametrize("callers", [1, 2, 128])
def test_only_single_flight_spares_the_origin_and_a_second_burst_hits(start_lab, shards, callers):
    lab = start_lab(shards=shards)
    for path, computed in zip(BURSTS, [callers, callers, 1]):
        report = lab.get(path, key=path, concurrency=callers, cost=3)
        assert outcomes(report) == (computed, 0, callers - computed, 0)
        assert report["value_digest"] == origin_digest(path, 3)
        assert (len(report["by_shard"]), sum(report["by_shard"])) == (shards, computed)
        assert 0 < report["p99_wait_ms"] <= report["max_wait_ms"] <= report["wall_ms"]
        assert outcomes(lab.get(path, key=path, concurrency=callers)) == (0, callers, 0, 0)
    assert lab.computations() == 2 * callers + 1


def test_the_naive_crowd_the_origin_and_a_lock_only_queues_them(lab):
    naive, locked, shared = (
        lab.get(path, key=path, concurrency=3, delay_ms=200) for path in BURSTS
    )
    assert [each["stampede_depth"] for each in (naive, locked, shared)] == [3, 1, 1]
    assert locked["wall_ms"] >= 3 * 200


def test_a_stale_value_is_served_during_one_refresh(start_lab):
    lab = start_lab(ttl="4s")
    lab.get("/cache-singleflight", cost=1)
    lab.await_state(lambda state: state["entries"]["report-alpha"]["soft_expired"])
    report = lab.get("/cache-singleflight", cost=2, delay_ms=500, timeline="on")
    assert outcomes(report) == (1, 0, 0, 15)
    (refresher,) = (each for each in report["callers"] if each["source"] == "origin")
    refreshed_at = refresher["spans"][-1]["to_ms"]
    assert sum(each["wait_ms"] < refreshed_at for each in report["callers"]) == 15
    assert lab.get("/item")["value_digest"] == origin_digest("report-alpha", 2)


@pytest.mark.parametrize("steal", ["on", "off"])
def test_callers_spread_by_stealing_alone(start_lab, steal):
    lab = start_lab("--steal", steal, "--max-cost", 1000)
    report = lab.get("/cache-naive", concurrency=128, cost=1000, timeline="on")
    shards_used = {span["shard"] for caller in report["callers"] for span in caller["spans"]}
    assert (len(shards_used), report["steals"] > 0) == ((2, True) if steal == "on" else (1, False))


def test_the_summary_adds_up_every_shards_bursts_until_a_reset(lab):
    for key in "aab":
        lab.get("/cache-naive", key=key, concurrency=4)
        lab.get("/cache-singleflight", key=key * 2, concurrency=5)
    lab.get("/item", key="c")
    summary = lab.get("/diagnostics/summary")
    naive, shared = summary["variants"]["naive"], summary["variants"]["singleflight"]
    assert (naive["runs"], outcomes(naive), outcomes(shared)) == (3, (8, 4, 0, 0), (2, 5, 8, 0))
    assert shared["max_stampede_depth"] == 1 and 0 < naive["avg_wall_ms"] <= naive["p99_wall_ms"]
    assert summary["origin_total_computations"] == 11

    assert lab.get("/reset-lab") == {"status": "reset"}
    summary = lab.get("/diagnostics/summary")
    assert set(summary["variants"]) == {"naive", "lock_only", "singleflight"}
    assert {value for each in summary["variants"].values() for value in each.values()} == {0}
    assert (summary["origin_total_computations"], lab.get("/cache/state")["entries"]) == (0, {})
