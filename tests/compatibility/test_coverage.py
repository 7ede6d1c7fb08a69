"""A released folder never changes, and whatever is public is used by some folder."""

import hashlib
import re
import shlex
import tomllib
from collections import defaultdict

import public_names
import pytest
from releases import FOLDERS, HERE, SCENARIOS, SERVER, SOURCES, expand, short_name

from harness.installation import run

REMEDY = "use each in a folder of tests/compatibility for the next release, or take it away"


def test_a_released_folder_is_as_it_was_released():
    """At a release: sha256sum FOLDER/* >> released.sha256"""
    lines = (HERE / "released.sha256").read_text().splitlines()
    released = {name: digest for digest, name in map(str.split, lines)}
    folders = {(HERE / name).parent for name in released}
    found = {
        short_name(file): hashlib.sha256(file.read_bytes()).hexdigest()
        for folder in folders
        for file in folder.glob("*")
    }
    changed = sorted({name for name, _ in found.items() ^ released.items()})
    assert not changed, f"{changed} must stay as released: a change goes in a new folder"
    assert set(FOLDERS[:-1]) <= folders, "only the newest folder may be unreleased"


@pytest.fixture(scope="module")
def headers(installation):
    """Each public header, as it is included."""
    return [
        str(file.relative_to(installation.headers.parent))
        for file in installation.headers.rglob("*.hpp")
        if file.parent.name != "detail"
    ]


def test_every_public_header_is_included(headers):
    text = "".join(source.read_text() for source in SOURCES)
    unused = [name for name in headers if f"#include <{name}>" not in text]
    assert not unused, "\n".join([REMEDY, *unused])


def test_every_public_name_is_used(installation, headers, tmp_path):
    everything = tmp_path / "everything.cpp"
    everything.write_text("".join(f"#include <{name}>\n" for name in headers))
    declared = public_names.declared_in(everything, installation.compile_flags)
    assert "tcp::options::no_delay" in declared
    used = set().union(
        *(public_names.used_in(each, installation.compile_flags) for each in SOURCES)
    )
    unused = [name for name, places in declared.items() if not places & used]
    assert not unused, "\n".join([REMEDY, *unused])


def flags_in_the_scenarios():
    """By the command, such as "pinshard load"."""
    used = defaultdict(set)
    for _, words, steps in SCENARIOS.values():
        for step in steps:
            line = shlex.split(expand(step.get("start") or step.get("run", ""), words))
            line = [word for word in line if not re.match(r"env$|[A-Z_]+=", word)]
            command = " ".join(word for word in line[:2] if re.fullmatch(r"\w[\w-]*", word))
            own = line[: line.index("--")] if "--" in line else line
            used[command] |= {word.partition("=")[0] for word in own}
    return used


def test_every_flag_of_every_program_is_used(installation, path_for):
    def help_of(command):
        return run(*command.split(), "--help", env=path_for(FOLDERS[0]))

    verbs = re.findall(r"(?m)^  ([a-z][\w-]*) ", help_of("pinshard"))
    assert "load" in verbs
    used = flags_in_the_scenarios()
    unused = []
    for command in [SERVER, *installation.programs, *(f"pinshard {verb}" for verb in verbs)]:
        listed = re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", help_of(command))
        assert listed or command == "pinshard"
        unused += [f"{command} {flag}" for flag in listed if flag not in used[command]]
    assert not unused, "\n".join([REMEDY, *unused])


def test_every_setting_is_a_key_of_some_file(path_for):
    printed = run(SERVER, "--print-config", env=path_for(FOLDERS[0]) | {"WITHOUT_OPTIONS": "1"})
    settings = set(re.findall(r"(?m)^#?([\w-]+) = ", printed))
    assert "listen" in settings
    files = [file for folder in FOLDERS for file in folder.glob("every_key.toml")]
    unused = settings.difference(*(tomllib.loads(file.read_text()) for file in files))
    assert not unused, "\n".join([REMEDY, *unused])
