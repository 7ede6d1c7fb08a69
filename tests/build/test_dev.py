"""./dev explains itself, and refuses bad usage before it installs or builds anything."""

import os
import re
import shutil

import pytest

from harness.programs import CHECKOUT

DEV = CHECKOUT / "dev"

MISUSE = {
    "frobnicate": "there is no verb 'frobnicate': see ./dev help",
    "test everything": "there is no suite 'everything': choose from reactor",
    "test --with": "--with takes gcc or minimal",
    "test --with msvc net": "--with takes gcc or minimal",
    "test --with gcc build": "there is no suite 'build': choose from reactor",
    "bench nothing": "there is no benchmark 'nothing': choose from",
    "sanitize hands": "there is no sanitizer 'hands': choose from",
    "fuzz nothing": "there is no 'nothing': choose from http",
    "fuzz http --time 10": "'10' is not from 1s to 1000h, as in 30s or 10min",
    "fuzz --time 0s": "'0s' is not from 1s to 1000h",
    "fuzz --forever": "unrecognized arguments: --forever",
    "build faster": "build takes no arguments",
    "package rpm": "package takes no arguments",
}


@pytest.mark.parametrize("words", MISUSE)
def test_bad_usage_exits_2_with_one_line(launch, words):
    assert MISUSE[words] in launch(DEV, *words.split()).expect_complaint(2)


def test_help_lists_every_verb_from_any_folder(launch, tmp_path):
    lines = launch(DEV, "help", cwd=tmp_path).expect_exit(0).output.splitlines()
    first_words = {line.split()[0] for line in lines if line}
    verbs = "run lab test simulate fuzz build package bench lint format sanitize"
    assert first_words >= set(verbs.split())


def test_the_help_of_fuzz_names_the_targets_that_meson_builds(launch):
    declared = (CHECKOUT / "tests/fuzz/meson.build").read_text()
    targets = sorted(re.findall(r"^  '(\w+)': \{$", declared, re.MULTILINE))
    words = launch(DEV, "fuzz", "--help").expect_exit(0).output.split()
    assert f"any of {', '.join(targets)} (default" in " ".join(words)


def copy_dev_to(folder):
    shutil.copy(DEV, folder)
    shutil.copytree(CHECKOUT / "scripts/dev", folder / "scripts/dev")


def test_a_soak_builds_only_its_server(launch, tmp_path):
    # A copy, among tools that only note their calls, can neither install nor build anything.
    copy_dev_to(tmp_path)
    (tmp_path / "bench").symlink_to(CHECKOUT / "bench")
    for folder in ("tools", "build/meson-private", "build/bench/peers"):
        (tmp_path / folder).mkdir(parents=True)
    for file in ("build.ninja", "meson-private/cmd_line.txt"):
        (tmp_path / "build" / file).touch()
    for name in "dpkg-query apt-get sudo micromamba meson ninja go cargo nginx".split():
        tool = tmp_path / "tools" / name
        tool.write_text(f'#!/bin/sh\necho {name} "$@" >>"{tmp_path}/calls"\necho installed\n')
        tool.chmod(0o755)
    env = {"PATH": f"{tmp_path}/tools:{os.environ['PATH']}", "XDG_CACHE_HOME": str(tmp_path)}

    run = launch(tmp_path / "dev", "bench", "soak", "--connections", "10", env=env)
    assert re.search("there is no program .*soak-server", run.expect_complaint(1))
    calls = (tmp_path / "calls").read_text()
    built = set(re.findall(r"^ninja -C build (.*)", calls, re.MULTILINE))
    assert built == {"build.ninja", "bench/soak/soak-server"}
    assert not re.search(r"^(go|cargo|micromamba) |wrk|tokio", calls, re.MULTILINE), calls


@pytest.fixture
def lone_dev(launch, tmp_path):
    """Runs a copy with no more on its path than these scripts and a few plain tools."""
    copy_dev_to(tmp_path)
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in "bash dirname grep rm mkdir setpriv".split():
        (tools / name).symlink_to(shutil.which(name))

    def run(words, scripts):
        # This Meson fails, and so ./dev ends with what it was asked.
        meson = 'echo "ERROR: $CXX, $*"; exit 1'
        for name, script in ({"dpkg-query": "echo installed", "meson": meson} | scripts).items():
            (tools / name).write_text(f"#!/bin/sh\n{script}\n")
            (tools / name).chmod(0o755)
        env = {"PATH": str(tools), "XDG_CACHE_HOME": str(tmp_path)}
        return launch(tmp_path / "dev", *words.split(), env=env).expect_complaint(1)

    return run


def test_the_minimal_build_leaves_out_three_features(lone_dev):
    line = lone_dev("test --with minimal net", {})
    assert "clang++-19, setup build-minimal " in line
    assert "-Ddpdk=disabled -Dopenssl=disabled -Dc-ares=disabled" in line


def test_a_safe_gcc_on_the_path_is_used(lone_dev):
    line = lone_dev("test --with gcc net", {"g++-14": "exit 0"})
    assert "ccache g++-14, setup build-gcc -Dwerror=true" in line


def test_gcc_is_installed_if_the_one_on_the_path_is_unsafe(lone_dev, tmp_path):
    gcc = tmp_path / "pinshard/gcc/bin/x86_64-conda-linux-gnu-g++"
    install = f"mkdir -p {gcc.parent} && {shutil.which('cp')} /bin/true {gcc}"
    line = lone_dev("test --with gcc", {"g++-14": "exit 1", "micromamba": install})
    assert f"ccache {gcc} --sysroot=/, setup build-gcc" in line


def test_without_a_gcc_it_says_how_to_get_one(lone_dev):
    assert "put such a g++-14 on the path, or micromamba" in lone_dev("test --with gcc", {})
