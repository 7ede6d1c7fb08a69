"""What `pinshard tune` finds, and how it writes that down."""

import os
import pty
import re
import signal
import subprocess
import termios
from contextlib import suppress
from html import unescape
from xml.etree import ElementTree

from harness.backends import BACKEND_FLAGS
from harness.output import missing_from
from harness.processes import DIE_WITH_PARENT
from harness.programs import ECHO
from harness.tuning import followed, outcome_of


def plots_in(page):
    return [ElementTree.fromstring(svg) for svg in re.findall("<svg.*?</svg>", page, re.DOTALL)]


def test_the_real_server_is_tuned_under_the_users_own_load(tuner):
    load = ["--scheme", "http", "--path", "/plaintext", "--header", "X-Note: a b", "--pipeline=4"]
    server = [ECHO, *BACKEND_FLAGS, "--mode", "http"]
    run = tuner.start("--json", "--vary", "spin=250us", *load, server=server)
    outcome = outcome_of(run)
    assert [each["settings"] for each in outcome["runs"][:2]] == [{}, {"spin": "250us"}]
    assert all(each["requests_per_second"] > 0 for each in outcome["runs"])
    assert tuner.settings() == ({"spin": "250us"} if outcome["verdict"] == "faster" else {})
    assert len(re.findall(r"(?m)^\d+ s of 3600 s: ", run.log)) == len(outcome["runs"])
    assert "\r" not in run.log


def test_the_usual_settings_are_all_accepted_by_the_real_server(tuner):
    run = tuner.start(server=[ECHO, *BACKEND_FLAGS])
    for value in (
        "spin 1ms",
        "slice 2ms",
        "ring-entries 2048",
        "receive-buffers 8192",
        "max-turn 2ms",
        "pool-size 64MiB",
    ):
        run.expect_log(rf"searching,.* --{value}\b.* a second")
    # Each setting's last value has run. The search may be over, or noise may keep it going.
    run.send_signal(signal.SIGINT)
    assert "ruled out" not in run.expect_exit(0, 128 + signal.SIGINT).log


def test_the_server_reads_the_file_and_its_variables_stay_from_the_load(tuner, launch, config_file):
    # The load has a --size too, and would refuse this one.
    slow = {"PINSHARD_WAIT": "2ms", "PINSHARD_SIZE": "0"}
    server = [ECHO, *BACKEND_FLAGS, "--config", config_file("rounds = 125")]
    run = tuner.start("--json", "--pairs", 9, "--vary", "rounds=1", server=server, env=slow)
    assert outcome_of(run)["verdict"] == "faster"
    printed = launch(ECHO, "--config", tuner.toml_file, "--print-config").expect_exit(0).output
    assert "\nrounds = 1\n" in printed


def test_runs_that_are_short_for_their_requests_get_a_caution(tuner):
    run = tuner.start("--vary", "spin=0", server=[ECHO, *BACKEND_FLAGS, "--wait", "10ms"])
    assert re.search(r"(?m)^caution .* raise --duration$", followed(run).expect_exit(0).output)


def test_a_real_gain_is_confirmed_and_the_users_text_stays_text(tuner):
    value = '<b>"é" & \\n'
    server = tuner.fake("--fault", "slow")
    named = ["env", b"NOTE=</td>\nslice = 1 \xff".decode(errors="surrogateescape"), *server]
    run = tuner.start("--json", "--pairs", 9, "--vary", f"cure={value}", server=named)
    outcome = outcome_of(run)
    assert outcome["verdict"] == "faster" and outcome["pairs"] == 9
    assert outcome["throughput_ratio"]["low"] > 1
    assert "".join(str(len(each["settings"])) for each in outcome["runs"]).endswith(
        "0110" * 4 + "01"
    )
    assert tuner.settings() == {"cure": value}

    page = tuner.html_file.read_text()
    assert not re.search(r"\b(src|href)=|<b>|NOTE=<", page)
    assert "NOTE=</td>" in unescape(page) and "95% confidence" in page
    plots = plots_in(page)
    assert [len(plot.findall("polyline")) for plot in plots] == [2, 2, 0, 0, 1, 1]
    assert plots[2].find("text").text.startswith(f"cure {value} (")


def test_a_limit_that_nothing_meets_is_a_failure_that_still_writes_the_closest(tuner):
    flags = ["--json", "--p99", "1us", "--pairs", 9, "--vary", "cure-count=7"]
    run = tuner.start(*flags, server=tuner.fake("--fault", "slow"))
    assert outcome_of(run, 1)["verdict"] == "lower_p99"
    assert "no settings were shown to meet --p99" in run.log
    assert tuner.settings() == {"cure-count": 7}


def test_values_that_do_not_work_are_ruled_out_and_the_defaults_stay(tuner):
    run = tuner.start("--vary", "break=exit,garble", server=tuner.fake()).expect_exit(0)
    for text in run.output, tuner.toml_file.read_text(), unescape(tuner.html_file.read_text()):
        assert not missing_from(
            text,
            "with --break exit, the server did not start: it exited with 1.*no <database> here",
            "with --break garble, the load failed: pinshard load: a connection failed",
            "nothing beats the defaults by more than the noise",
        )
    assert tuner.settings() == {}


def test_a_terminal_gets_a_bar_that_fits_and_is_erased(tuner, cleanup):
    screen, terminal = pty.openpty()
    cleanup.callback(os.close, screen)
    termios.tcsetwinsize(terminal, (24, 50))
    command = tuner.command("--vary", "break=crash", server=tuner.fake())
    run = subprocess.Popen(
        [*DIE_WITH_PARENT, *map(str, command)],
        stderr=terminal,
        cwd=tuner.folder,
        env=os.environ | {"TERM": "xterm"},
    )
    cleanup.enter_context(run)
    cleanup.callback(run.kill)
    os.close(terminal)
    shown = b""
    # Reading fails once nobody has the terminal open.
    with suppress(OSError):
        while piece := os.read(screen, 4096):
            shown += piece
    _, *bars, last = shown.decode().split("\r\x1b[K")
    assert bars and all(re.match(r"\[[#-]{20}\] \d+ s of 3600 s: ", bar) for bar in bars)
    assert max(map(len, bars)) == 49
    assert last.startswith("pinshard tune: the server died")
