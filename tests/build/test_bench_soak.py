"""A short soak passes and has every kind of peer, and each fault of a server fails it."""

import asyncio
import os
import re
import signal
import socket
import sys
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from bench.c10k import options
from bench.c10k.soak import flatness, kinds, peer
from bench.c10k.soak.event_loop import together
from harness.backends import BACKEND, BACKEND_FLAGS, BACKEND_IN_THE_LOG
from harness.output import missing_from
from harness.processes import Process
from harness.programs import BUILD, CHECKOUT
from harness.waiting import wait_until
from harness.wrapper import Wrapper

SERVER = BUILD / "bin" / "soak-server"
SHORT = "soak --duration 3s --connections 100"
UNTIL_A_FAULT = "soak --duration 30s --connections 100"


@pytest.fixture(scope="session")
def faults(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    source = Path(__file__).with_name("server_faults.cpp")
    with Process("clang++-19", "-std=c++23", "-shared", "-fPIC", source, "-o", library) as compiler:
        compiler.expect_exit(0)
    return library


@pytest.fixture
def wrapper(tmp_path):
    return Wrapper(tmp_path, SERVER)


@pytest.fixture
def soak(bench, wrapper, tmp_path, request):
    """The servers are started by a shell script, which adds `flags`."""

    def start(words, flags="", fault=None):
        backend, setting = BACKEND, ""
        if fault:
            backend = "epoll"
            setting = f'export FAULT="{fault}" LD_PRELOAD="{request.getfixturevalue("faults")}"'
        wrapper.write(f'{setting}\nexec "{SERVER}" "$@" --backend {backend} {flags}')
        return bench(words, programs=tmp_path)

    return start


def test_a_short_soak_has_every_kind_and_leaves_no_process(soak, bench, wrapper):
    # Three seconds do not warm the pools up.
    output = soak(f"{SHORT} --warm-up 1s --allowed-growth 16").expect_exit(0).output
    table = bench.table("What happened")
    for label in (*kinds.TOTALS, *kinds.ON_ANY_SERVER):
        assert table[label]["steady"]["value"] > 0, label
    for label in kinds.OF_RESTARTS:
        assert table[label]["steady"]["value"] == 0 < table[label]["restarted"]["value"], label
    for label in kinds.OPTIONAL:
        assert table[label]["steady"]["value"] < table["echoes"]["steady"]["value"], label
    assert not missing_from(
        output,
        f"two shards on {BACKEND_IN_THE_LOG}",
        r"memory +[\d,]+ to [\d,]+ bytes +target growth of at most 16,777,216: met",
        r"descriptors +\d+ to \d+ +target growth of at most \d+: met",
    ), output
    assert output.count("as at the start: met") == 10, output
    assert "The steady server&#x27;s memory" in (bench.folder / "report.html").read_text()
    assert wrapper.processes() == []


def test_a_wrong_byte_ends_the_soak_and_is_shown(soak, bench, wrapper):
    line = soak(UNTIL_A_FAULT, fault="garbles").expect_complaint(1)
    assert re.search(r"a wrong byte from the \w+ server, .*: at offset \d.* in place of ", line)
    assert "a wrong byte" in bench.results["failures"][-1]
    assert wrapper.processes() == []


def test_a_lost_reply_ends_the_soak(soak):
    line = soak(UNTIL_A_FAULT, fault="hangs up").expect_complaint(1)
    assert re.search(r"a lost reply from the \w+ server, among .*: the connection was ", line)


def test_a_restart_excuses_no_reply_that_it_cuts_off(soak):
    run = soak(f"{UNTIL_A_FAULT} --restart-interval 500ms", "--drain-timeout 1ms")
    assert "a lost reply from the restarted server" in run.expect_complaint(1)


@pytest.mark.parametrize("restarts, is_silent", [(0, False), (0, True), (1, False), (1, True)])
def test_only_a_restart_and_a_silence_together_excuse_a_close(monkeypatch, restarts, is_silent):
    monkeypatch.setattr(peer, "DRAINABLE_SILENCE_S", 0 if is_silent else 3600)

    async def be_closed_on(listener):
        ports = {"TCP": listener.getsockname()[1]}
        subject = SimpleNamespace(ports=ports, seen=Counter(), restarts_begun=restarts)
        with closing(peer.Peer(subject, "TCP")) as client:
            await client.connect()
            listener.accept()[0].close()
            await client.send(b"anyone?")
            await client.expect(b"anyone?")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        with pytest.raises(peer.Drained if restarts and is_silent else peer.Ended):
            asyncio.run(be_closed_on(listener))


def test_a_server_that_stops_answering_ends_the_soak(soak):
    run = soak(f"{UNTIL_A_FAULT} --patience 500ms", "--max-connections 10")
    assert re.search(r"no answer from the \w+ server, .* within 0.5 s", run.expect_complaint(1))


def test_a_crash_is_named_with_its_last_words(soak, bench):
    line = soak(UNTIL_A_FAULT, fault="crashes").expect_complaint(1)
    assert re.search(r"soak-server, process \d+, was ended by a signal: Killed", line)
    assert any("logged 'out of cheese" in each for each in bench.results["failures"])


def test_a_leak_of_memory_fails_the_soak(soak):
    run = soak(f"{SHORT} --warm-up 500ms", fault="leaks memory")
    assert "the steady server's memory grew after the warm-up" in run.expect_complaint(1)


def test_a_leak_of_descriptors_shows_during_the_soak_and_after_it(soak, bench):
    words = f"{SHORT} --warm-up 500ms --allowed-growth 16 --release-time 1ms"
    soak(words, fault="leaks descriptors").expect_complaint(1)
    failures = "\n".join(bench.results["failures"])
    assert not missing_from(
        failures,
        "the steady server's descriptors grew after the warm-up",
        r"the steady server is left with [\d,]+ descriptors, and began with \d+",
    ), failures


def test_a_kind_that_never_happens_fails_the_soak(soak, bench):
    run = soak("soak --duration 1s --connections 10 --overtime 1ms", "--rebalance off")
    run.expect_complaint(1)
    assert "there were no moves between shards" in bench.results["failures"]
    assert re.search("memory +not judged", run.output), run.output


def test_a_warning_in_a_servers_log_fails_the_soak(soak):
    line = soak("soak --duration 1s --connections 10", "--queue-memory 64KiB").expect_complaint(1)
    assert re.search("the steady server logged .* raise --queue-memory", line)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM], ids=lambda each: each.name)
def test_an_interrupted_soak_reports_its_counts_and_leaves_no_process(soak, bench, wrapper, ending):
    run = soak("soak --duration 8h --connections 10 --restart-interval 100ms")
    wait_until(lambda: len(wrapper.processes()) > 2, lambda: "a successor")
    run.send_signal(ending)
    assert "interrupted" in run.expect_complaint(128 + signal.SIGINT)
    assert bench.table("What happened")["bytes checked"]["steady"]["value"] > 0
    assert wrapper.processes() == []


def is_running(pid):
    """An orphan that has ended may never be reaped."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def test_a_killed_soak_leaves_no_successor(soak, wrapper):
    def survivors():
        return list(filter(is_running, wrapper.processes()))

    run = soak("soak --duration 8h --connections 10 --restart-interval 100ms")
    met = set()
    # The first successor has taken over once it has one of its own.
    wait_until(
        lambda: met.update(wrapper.processes()) or len(met) > 3, lambda: "a second successor"
    )
    run.send_signal(signal.SIGKILL)
    run.expect_exit(-signal.SIGKILL)
    try:
        wait_until(lambda: not survivors(), lambda: f"the end of {survivors()}")
    finally:
        for pid in survivors():
            os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("text", ["20min", "20m", "1200s"])
def test_minutes_are_spelled_as_for_a_server_or_more_briefly(text):
    assert options.parse_seconds(text) == 1200


def test_restarts_do_not_pile_up_ended_processes(launch):
    # In a process of its own, since a lineage makes its caller adopt every orphan.
    program = (
        "import sys; from bench.c10k.rig import lineage, readings\n"
        "with lineage.start_lineage(sys.argv[1:]) as servers:\n"
        "    first = servers.pid\n"
        "    for _ in range(3): servers.restart()\n"
        "    assert set(readings.session_of(first)) == {first, servers.pid}\n"
    )
    launch(sys.executable, "-c", program, SERVER, *BACKEND_FLAGS, cwd=CHECKOUT).expect_exit(0)


def test_a_trend_ignores_the_warm_up_and_bursts_but_not_a_slope():
    settling = [(second, min(second, 20) + 500 * (second % 9 == 0)) for second in range(100)]
    assert flatness.trend(settling, 20).growth == 0
    assert flatness.trend([(second, second) for second in range(100)], 20).growth == 60
    assert flatness.trend(settling, 97) is None


def test_a_peer_can_still_time_out_after_a_part_of_it_has_failed():
    async def fail():
        raise LookupError

    async def visit():
        with pytest.raises(LookupError):
            await together(asyncio.sleep(3600), fail())
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0):
                await asyncio.sleep(3600)
        return "went on"

    async def outcome():
        return await asyncio.gather(visit(), return_exceptions=True)

    assert asyncio.run(outcome()) == ["went on"]
