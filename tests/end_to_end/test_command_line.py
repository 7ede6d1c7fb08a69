"""Help, versions, an app's own flags, and the one line that bad usage gets."""

import pytest

from harness.clients import ask
from harness.programs import CLI, ECHO, SAMPLE_APP, project_version

SERVER_MISUSE = {
    "--nope": "unknown flag '--nope': see pinshard-echo --help",
    "--shrads 2": "unknown flag '--shrads' (did you mean --shards?)",
    "stray": "unexpected argument 'stray'",
    "--listen nowhere": "'nowhere' is not an address: write host:port",
    "--listen 127.0.0.1:70000": "from 0 to 65535",
    "--listen ::1:80": "an IPv6 host goes in brackets",
    "--shards 0": "--shards: '0' is not a whole number from 1 to",
    "--shards many": "--shards: 'many' is not a whole number",
    "--shards 99999999999999999999": "is not a whole number",
    "--cpus 3-1": "--cpus: '3-1' is not a list of CPUs",
    "--backend select": "--backend: 'select' is not one of auto, uring",
    "--spin 5": "--spin: '5' is not a time: write it with a unit",
    "--idle-timeout -1s": "--idle-timeout: '-1s' is not a time: it cannot be negative",
    "--drain-timeout soon": "--drain-timeout: 'soon' is not a time",
    "--max-connections 0": "--max-connections: '0' is not a whole number from 1",
    "--log-level loud": "--log-level: 'loud' is not one of debug, info",
    "--log-level two\nlines": r"'two\nlines' is not one of",
    "--ring-entries 1": "--ring-entries: '1' is not a whole number from 8",
    "--receive-buffers 0": "--receive-buffers: '0' is not a whole number from 1",
    "--pool-size 1XB": "--pool-size: '1XB' is not a size",
    "--uring-without magic": "--uring-without: 'magic' is not one of registered-ring",
    "--steal maybe": "--steal: 'maybe' is not one of on, off",
    "--slice 0": "--slice: '0' is not from 1us to 1s",
    "--blocking-threads 0": "--blocking-threads: '0' is not a whole number from 1",
    "--work 5": "--work: '5' is not a time",
    "--work-fraction 2": "--work-fraction: '2' is not a number from 0 to 1",
    "--mode smoke": "--mode: ",
}

APP_MISUSE = {
    "--count 11": "--count: '11' is not a whole number from 1 to 10",
    "--pause 5": "--pause: '5' is not a time",
    "--quota lots": "--quota: 'lots' is not a size",
    "--loud=maybe": "--loud: 'maybe' is not one of true, false",
}

# {target} is a server that the test owns, in case a mistake is let through.
CLI_MISUSE = {
    "": "a command is missing: see pinshard --help",
    "lode": 'unknown command "lode": see pinshard --help',
    "load": "TARGET is required",
    "load nowhere": "write tcp://HOST:PORT",
    "load tcp://127.0.0.1:0": "write tcp://HOST:PORT",
    "load {target} --connections 0": "--connections: '0' is not a whole number from 1",
    "load {target} --duration 0": "--duration: '0' is not a time from 1ms",
    "load {target} --timeout never": "--timeout: 'never' is not a time",
    "load {target} --size 0": "--size: a request must be from 1 byte to 64MiB",
    "load {target} --size 65MiB": "--size: a request must be from 1 byte to 64MiB",
    "load {target} --rate 0": "--rate: '0' is not a number",
    "load {target} --rate nan": "--rate: 'nan' is not a number",
    "load {target} --source here": '--source: "here" is not an IP address',
    "load {target} --listen 127.0.0.1:0": "unknown flag '--listen'",
}


@pytest.mark.parametrize("words", SERVER_MISUSE)
def test_a_bad_server_flag_exits_2_with_one_line(launch_server, words):
    server = launch_server(ECHO, *words.split(" "))
    line = server.expect_complaint(2)
    assert line.startswith("pinshard-echo: ") and SERVER_MISUSE[words] in line
    assert server.output == ""


def test_a_flag_without_its_value_is_told_so_in_plain_words(launch_server):
    line = launch_server(ECHO, "--shards").expect_complaint(2)
    assert "--shards" in line and "value" in line


@pytest.mark.parametrize("words", APP_MISUSE)
def test_a_bad_value_for_an_apps_own_flag_exits_2_with_one_line(launch_server, words):
    line = launch_server(SAMPLE_APP, *words.split()).expect_complaint(2)
    assert line.startswith("sample-app: ") and APP_MISUSE[words] in line


@pytest.mark.parametrize("words", CLI_MISUSE)
def test_bad_usage_of_the_tool_exits_2_with_one_line(python_server, launch, words):
    target = f"tcp://127.0.0.1:{python_server(lambda peer: None).port}"
    tool = launch(CLI, *words.format(target=target).split())
    assert CLI_MISUSE[words] in tool.expect_complaint(2)
    assert tool.output == ""


@pytest.mark.parametrize(
    "command, topics",
    [
        ([ECHO], "--listen --shards --cpus --backend --spin --max-connections --idle-timeout"),
        ([CLI], "load"),
        ([CLI, "load"], "TARGET --connections --duration --size --rate --json --html --shards"),
    ],
    ids=["pinshard-echo", "pinshard", "pinshard load"],
)
def test_help_goes_to_standard_output_and_fits_a_terminal(launch, command, topics):
    program = launch(*command, "--help").expect_exit(0)
    assert [topic for topic in topics.split() if topic not in program.output] == []
    assert [line for line in program.output.splitlines() if len(line) > 80] == []
    assert program.log == ""


@pytest.mark.parametrize("program", [ECHO, CLI], ids=lambda path: path.name)
def test_the_version_is_the_projects(launch, program):
    output = launch(program, "--version").expect_exit(0).output
    assert output == f"{program.name} {project_version()}\n"


def test_an_app_has_its_own_version(launch):
    assert launch(SAMPLE_APP, "--version").expect_exit(0).output == "sample-app 1.2.3\n"


def test_an_apps_help_has_its_description_flags_and_defaults(launch):
    text = " ".join(launch(SAMPLE_APP, "--help").expect_exit(0).output.split())
    for expected in (
        "Obeys one command a line",
        "--loud a switch",
        "--greeting TEXT a text (default: hello)",
        "--pause TIME a time (default: 250ms)",
        "--count N a number (default: 3)",
        "--quota SIZE a value with a parser",
        "(default: 127.0.0.1:4242)",
    ):
        assert expected in text


@pytest.mark.parametrize(
    "words, values",
    [
        ("", "loud=false greeting=hello pause=250ms count=3 quota=1024"),
        (
            "--loud --greeting hi --pause 2s --count=10 --quota 64KiB",
            "loud=true greeting=hi pause=2s count=10 quota=65536",
        ),
        ("--count 1 --count 2", "loud=false greeting=hello pause=250ms count=2 quota=1024"),
    ],
    ids=["defaults", "each kind", "the last wins"],
)
def test_an_apps_own_flags_reach_every_shard(serve, words, values):
    server = serve(SAMPLE_APP, "--shards", 2, *words.split())
    assert [ask(server.connect(), "flags") for _ in range(2)] == [values] * 2


def test_a_programs_own_flag_takes_the_place_of_a_standard_one(serve):
    replaced = ("--websocket-message-limit", "not a size")
    server = serve(SAMPLE_APP, *replaced, "--small", "1KiB", "--upstream", ":9")
    assert ask(server.connect(), "more") == "1024 not a size :9"


@pytest.mark.parametrize("flag", ["--small", "--maybe-small"])
def test_a_parsed_number_that_its_variable_cannot_hold_is_refused(launch_server, flag):
    complaint = launch_server(SAMPLE_APP, flag, "64KiB").expect_complaint(2)
    assert f"{flag}: 65536 is not from 0 to 65535" in complaint
