"""What `pinshard load` sends to a correct server, and what it reports."""

import re
import signal
import time
from xml.etree import ElementTree

import pytest

from harness.clients import KIB, MIB, has_input
from harness.load_results import complaint_of, report_of
from harness.programs import ECHO
from harness.waiting import PATIENCE_S, wait_until


class CountingEcho:
    def __init__(self):
        self._sizes = []

    def __call__(self, peer):
        while data := peer.recv(MIB):
            self._sizes.append(len(data))
            peer.sendall(data)

    @property
    def total(self):
        return sum(self._sizes)


def test_the_json_report_agrees_with_what_the_server_saw(python_server, load):
    echo = CountingEcho()
    report = report_of(load(python_server(echo).port, connections=5, size=100, duration="1s"))
    assert (report["connections"], report["errors"], report["unanswered"]) == (5, 0, 0)
    assert report["requests"] * 100 == echo.total > 0
    assert report["seconds"] >= 1
    assert report["requests_per_second"] == pytest.approx(report["requests"] / report["seconds"])
    latency = report["latency_us"]
    assert 0 < latency["p50"] <= latency["p99"] <= latency["p999"] <= latency["max"]


def test_the_text_report_gives_the_figures(python_server, load):
    port = python_server(CountingEcho()).port
    text = load(port, connections=3, rate=5000, json=False).expect_exit(0).output
    for row in (
        r"connections +3",
        r"requests +1,000 of 64 bytes in .*",
        r"latency +p50 .*, p99 .*, max .*",
        r"errors +none: every byte came back right",
    ):
        assert re.search(f"^{row}$", text, re.MULTILINE), text


@pytest.mark.parametrize("connections, rate", [(1, 200), (7, 1000), (30, 20)])
def test_an_open_loop_sends_exactly_the_rate_times_the_duration(
    python_server, load, connections, rate
):
    echo = CountingEcho()
    run = load(python_server(echo).port, connections=connections, rate=rate, duration="500ms")
    assert report_of(run)["requests"] == rate // 2
    assert echo.total == rate // 2 * 64


@pytest.mark.parametrize("size", [64, 512 * KIB], ids=["all can be sent", "sending blocks"])
def test_a_server_that_stalls_cannot_hide_from_an_open_loop(python_server, load, size):
    def stall_then_echo(peer):
        has_input(peer, within_s=PATIENCE_S)
        time.sleep(1)
        CountingEcho()(peer)

    run = load(python_server(stall_then_echo).port, rate=200, duration="500ms", size=size)
    report = report_of(run)
    assert report["requests"] == 100
    # The middle request was due 250 ms into the stall, whenever it could be sent.
    assert report["latency_us"]["p50"] > 700_000


def test_a_request_far_larger_than_any_buffer_is_checked_whole(python_server, load):
    echo = CountingEcho()
    report = report_of(load(python_server(echo).port, size="16MiB", rate=10))
    assert (report["requests"], echo.total) == (2, 32 * MIB)


def test_a_server_that_answers_a_byte_at_a_time_is_correct(python_server, load):
    def trickle(peer):
        while byte := peer.recv(1):
            peer.sendall(byte)

    assert report_of(load(python_server(trickle).port, rate=50))["requests"] == 10


def test_it_drives_an_ipv6_target(serve, load):
    report = report_of(load(serve(ECHO, listen="[::1]:0").port, host="[::1]", rate=50))
    assert report["requests"] == 10


def test_the_html_report_stands_alone_and_has_its_plots(python_server, load, tmp_path):
    file = tmp_path / "report.html"
    load(python_server(CountingEcho()).port, rate=500, html=file).expect_exit(0)
    page = file.read_text()
    assert "100 of 64 bytes" in page
    assert not re.search(r"\b(src|href)=", page)
    plots = [ElementTree.fromstring(svg) for svg in re.findall("<svg.*?</svg>", page, re.DOTALL)]
    assert len(plots) == 2
    for plot in plots:
        assert re.fullmatch(r"([\d.]+,[\d.]+ )+", plot.find("polyline").get("points"))


def test_an_html_file_that_cannot_be_written_is_found_before_the_run(python_server, load, tmp_path):
    echo = CountingEcho()
    file = tmp_path / "missing" / "report.html"
    assert f'cannot write the report to "{file}"' in complaint_of(
        load(python_server(echo).port, html=file)
    )
    assert echo.total == 0


def test_ctrl_c_gives_the_report_so_far(python_server, load):
    echo = CountingEcho()
    run = load(python_server(echo).port, duration="5min")
    wait_until(lambda: echo.total > 10 * 64, lambda: "the first requests")
    run.send_signal(signal.SIGINT)
    report = report_of(run)
    assert report["requests"] >= 10 and report["errors"] == 0
    assert 0 < report["seconds"] < 300


def test_ctrl_c_counts_the_wait_of_requests_that_a_server_sits_on(python_server, load):
    taken = []

    def take_and_never_answer(connection):
        while data := connection.recv(65536):
            taken.append(len(data))

    run = load(python_server(take_and_never_answer).port, rate=100, duration="5min")
    wait_until(lambda: sum(taken) >= 30 * 64, lambda: "the first requests")
    run.send_signal(signal.SIGINT)
    report = report_of(run)
    assert report["requests"] == 0 and report["unanswered"] >= 30
    assert report["latency_us"]["max"] >= 290_000


def test_a_long_run_shows_its_progress(python_server, load):
    run = load(python_server(CountingEcho()).port, connections=2, rate=100, duration="5min")
    run.expect_log(r"\d+ s of 300 s: 2 connections, [1-9][\d,]* requests checked\n")
