"""/trace gives a bounded timeline in the Trace Event Format."""

import json
import re
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from harness.clients import ask, echoes
from harness.programs import ECHO
from harness.waiting import PATIENCE_S, wait_until


def trace_during(admin, act, wanted):
    """Acts until a trace has caught all the wanted categories."""

    def attempt():
        with ThreadPoolExecutor(1) as pool:
            reply = pool.submit(admin.text, "/trace?seconds=0.3")
            while not reply.done():
                act()
        events = json.loads(reply.result())["traceEvents"]
        return wanted <= {event.get("cat") for event in events} and events

    return wait_until(attempt, lambda: f"a trace with {wanted}")


def test_runs_and_sleeps_are_named_slices_that_do_not_overlap(inspect):
    server, admin = inspect("--work", "1ms", "--wait", "1ms", "--spin", 0, program=ECHO)
    clients = [server.connect(), server.connect()]
    events = trace_during(admin, lambda: all(map(echoes, clients)), {"task", "job", "park"})

    threads = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    assert sorted(threads.values()) == ["shard-0", "shard-1"]
    assert any(e["name"] == "serve" and e["args"]["at"].startswith("main.cpp:") for e in events)
    for thread in threads:
        slices = [e for e in events if e["ph"] == "X" and e["tid"] == thread]
        assert slices and slices[0]["ts"] >= 0 and slices[-1]["ts"] + slices[-1]["dur"] <= 300_001
        assert all(a["ts"] + a["dur"] <= b["ts"] + 0.0005 for a, b in pairwise(slices))


def test_a_steal_shows_on_the_thief(inspect):
    server, admin = inspect("--max-turn", 0)  # or its own shard may run the jobs
    client = server.connect()
    thief = 1 - int(ask(client, "shard"))
    events = trace_during(admin, lambda: ask(client, "hog 5"), {"steal"})
    steals = [e for e in events if e.get("cat") == "steal"]
    assert all(e["tid"] == thief + 1 and e["args"]["jobs"] >= 1 for e in steals)


def test_an_idle_shard_waits_throughout(inspect):
    _, admin = inspect("--spin", 0)
    events = trace_during(admin, lambda: None, {"wait"})
    assert len(events) < 100


def test_one_trace_runs_at_a_time(inspect):
    _, admin = inspect()
    with ThreadPoolExecutor(2) as pool:

        def refusal():
            replies = dict(pool.map(admin.get, ["/trace?seconds=1"] * 2))
            return 200 in replies and replies.get(409)

        assert "another trace" in wait_until(refusal, lambda: "a refusal")
    wait_until(lambda: admin.get("/trace?seconds=0.01")[0] == 200, lambda: "another trace")


def test_a_refusal_says_how_long_the_other_trace_has_left(inspect):
    _, admin = inspect()
    port = ("127.0.0.1", admin.port)
    with socket.create_connection(port) as one, socket.create_connection(port) as other:
        for client in one, other:
            client.sendall(b"GET /trace?seconds=60 HTTP/1.0\r\n\r\n")
        (refused, *_), _, _ = select.select([one, other], [], [], PATIENCE_S)
        reply = refused.recv(4096, socket.MSG_WAITALL)
    assert 1 < int(re.search(rb"try again in (\d+)s", reply)[1]) <= 60


@pytest.mark.parametrize("seconds", ["0", "-1", "61", "soon", "nan", ""])
def test_a_bad_length_is_refused_with_the_range(inspect, seconds):
    status, body = inspect()[1].get(f"/trace?seconds={seconds}")
    assert status == 400 and "seconds" in body and "60" in body


def test_a_misspelt_parameter_is_refused(inspect):
    status, body = inspect()[1].get("/trace?second=5")
    assert (status, body) == (400, "unknown parameter 'second': write /trace?seconds=N\n")
