"""Settings from flags, variables and files: which one counts, and how they are written down."""

import shutil
import signal
import sys
import tomllib
from pathlib import Path

import pytest

from harness.clients import ask
from harness.programs import CHECKOUT, CLI, ECHO, LAB, SAMPLE_APP
from harness.threads import shards_of

STORED = sorted(Path(__file__).with_name("stored_configs").glob("*.toml"))

OWN_SETTINGS = 'loud = true\ngreeting = "grüß"\npause = "2 s"\ncount = 7\nquota = "64 KiB"\n'
OWN_VALUES = "loud=true greeting=grüß pause=2s count=7 quota=65536"


@pytest.fixture
def printed(launch):
    return lambda *words, **options: (
        launch(*words, "--print-config", **options).expect_exit(0).output
    )


@pytest.mark.parametrize(
    "saved",
    [
        OWN_SETTINGS,
        OWN_SETTINGS.replace("\n", "\r\n"),
        "\ufeff" + OWN_SETTINGS,
        OWN_SETTINGS.replace("64 KiB", "64KiB").rstrip(),
        OWN_SETTINGS + "#" * (64 * 1024 - len(OWN_SETTINGS.encode())),
    ],
    ids=["plain", "CRLF", "byte-order mark", "no spaces", "as large as allowed"],
)
def test_a_file_sets_an_apps_own_flags(serve, config_file, saved):
    server = serve(SAMPLE_APP, "--config", config_file(saved))
    assert ask(server.connect(), "flags") == OWN_VALUES


def test_a_later_file_adds_to_an_earlier_one(serve, config_file, tmp_path):
    later = tmp_path / "later.toml"
    later.write_text("count = 9")
    files = ["--config", config_file(OWN_SETTINGS), "--config", later]
    server = serve(SAMPLE_APP, *files, env={"PINSHARD_CONFIG": "missing.toml"})
    assert ask(server.connect(), "flags") == OWN_VALUES.replace("count=7", "count=9")


def test_a_flag_beats_a_variable_which_beats_the_file(serve, config_file):
    path = config_file('greeting = "file"\npause = "1s"\ncount = 1\nquota = 1\nloud = true')
    variables = {"PINSHARD_PAUSE": "2s", "PINSHARD_COUNT": "2", "PINSHARD_QUOTA": ""}
    server = serve(SAMPLE_APP, "--count", 5, "--loud=false", "--config", path, env=variables)
    assert ask(server.connect(), "flags") == "loud=false greeting=file pause=2s count=5 quota=1"


def test_a_variable_can_name_the_file_and_set_a_switch(serve, config_file):
    variables = {"PINSHARD_CONFIG": str(config_file("shards = 3")), "PINSHARD_LOUD": "yes"}
    server = serve(SAMPLE_APP, env=variables)
    assert len(shards_of(server)) == 3
    assert ask(server.connect(), "flags").startswith("loud=true")


@pytest.mark.parametrize(
    "words, key, polite",
    [
        ("", "", "yes"),
        ("--polite=false", "", "no"),
        ("", "polite = false", "no"),
        ("--polite", "polite = false", "yes"),
    ],
)
def test_what_is_on_by_default_can_be_turned_off(serve, config_file, words, key, polite):
    server = serve(SAMPLE_APP, "--config", config_file(key), *words.split())
    assert ask(server.connect(), "polite") == polite


def test_a_client_leaves_that_file_to_the_server(printed, config_file):
    variables = {"PINSHARD_CONFIG": str(config_file('listen = ":80"')), "PINSHARD_SIZE": "5"}
    text = printed(CLI, "load", "tcp://127.0.0.1:1", env=variables)
    assert tomllib.loads(text) == {"size": 5}


@pytest.mark.parametrize("words, tags", [("", "a|b,c"), ("--tag d --tag e", "d|e")])
def test_one_source_gives_all_the_values_of_a_flag_that_repeats(serve, config_file, words, tags):
    server = serve(SAMPLE_APP, "--config", config_file('tag = ["a", "b,c"]'), *words.split())
    assert ask(server.connect(), "tags") == tags


def test_a_flag_can_turn_a_file_for_dpdk_back_to_the_kernel(serve, config_file):
    path = config_file('stack = "dpdk"\nip = "192.0.2.2/24"\nmtu = 1400')
    server = serve(ECHO, "--config", path, "--stack", "kernel")
    assert ask(server.connect(), "hello") == "hello"


def test_only_a_variable_that_is_nearly_a_setting_gets_a_warning(serve):
    server = serve(ECHO, env={"PINSHARD_SHRADS": "2", "PINSHARD_SERVICE_HOST": "a"})
    assert "PINSHARD_SHRADS is ignored: did you mean PINSHARD_SHARDS?" in server.log
    assert "PINSHARD_SERVICE_HOST" not in server.log


def test_a_restart_reads_the_file_again_and_survives_a_bad_one(serve, lineage, config_file):
    server = serve(SAMPLE_APP, "--config", config_file("count = 1"))
    servers = lineage(server)
    config_file("count = 11")
    servers.send_signal(signal.SIGUSR2)
    servers.await_log("count: '11' is not")
    servers.await_log("the restart has failed")
    assert "count=1 " in ask(server.connect(), "flags")
    config_file("count = 2")
    servers.restart()
    servers.await_predecessors()
    assert "count=2 " in ask(server.connect(), "flags")


def test_what_is_printed_merges_the_sources_and_reads_back_the_same(printed, config_file):
    greeting = 'a "b" \\ \t\n\x7f é # c'
    flags = ["--greeting", greeting, "--gate", "007", "--tag", "1", "--tag", "", "--loud"]
    path = config_file('steal = "off"\nshards = 4\ncpus = [0, 1]')
    text = printed(SAMPLE_APP, *flags, "--config", path, env={"PINSHARD_SHARDS": "2"})
    assert tomllib.loads(text) == {
        "greeting": greeting,
        "gate": "007",
        "tag": ["1", ""],
        "loud": True,
        "steal": False,
        "shards": 2,
        "cpus": "0,1",
    }
    assert printed(SAMPLE_APP, "--config", config_file(text)) == text


@pytest.mark.parametrize("program", [ECHO, LAB], ids=lambda path: path.name)
def test_each_printed_default_is_a_value_that_its_key_takes(printed, config_file, program):
    commented = [line[1:] for line in printed(program).splitlines() if line[1:2].islower()]
    # The others have no default, and show the name of their value.
    defaults = [line for line in commented if not line.partition(" = ")[2][0].isupper()]
    assert {'slice = "100us"', 'shards = "auto"', "steal = true"} <= set(defaults)
    dpdk = ["--stack", "dpdk", "--ip", "192.0.2.2/24", "--listen", ":80"]
    text = printed(program, "--config", config_file("\n".join(defaults)), *dpdk)
    assert len(tomllib.loads(text)) == len(defaults) + 1


def test_a_file_that_cannot_be_written_whole_is_a_failure(launch):
    program = launch("sh", "-c", 'exec "$0" --print-config >/dev/full', ECHO)
    assert "No space left" in program.expect_complaint(1)


def test_the_files_of_earlier_releases_still_load(printed):
    # Printing gives each value as it was written, but for these.
    respelt = {"cpus": "0-1,3", "rebalance": False, "blocking-threads": 16}
    assert STORED
    for path in STORED:
        written = tomllib.loads(path.read_text())
        expected = {key: respelt.get(key, value) for key, value in written.items()}
        assert tomllib.loads(printed(ECHO, "--config", path)) == expected


def test_the_manuals_tables_are_those_of_the_program(launch, tmp_path):
    page = CHECKOUT / "docs" / "configuration.md"
    fresh = Path(shutil.copy(page, tmp_path))
    script = CHECKOUT / "scripts" / "write_settings.py"
    launch(sys.executable, script, "--server", ECHO, "--page", fresh).expect_exit(0)
    assert "| `--slice TIME` | `100us` | how long a shard runs jobs" in fresh.read_text()
    assert page.read_text() == fresh.read_text(), "run python3 scripts/write_settings.py"
