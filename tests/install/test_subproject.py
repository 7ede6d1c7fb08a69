"""A Meson project fetches pinshard from a git URL, and gets the library and nothing else."""

import json
import re
from pathlib import Path

import pytest

from harness import debian
from harness.clients import echoes
from harness.installation import run
from harness.programs import CHECKOUT

# It asks for an older C++, for shared libraries, and for every warning in every project.
PROJECT = """
project(
  'server',
  'cpp',
  default_options: ['cpp_std=c++17', 'default_library=shared', 'debug=false', 'werror=true'],
)
add_global_arguments('-Weverything', '-Werror', language: 'cpp')
foreach warning : ['c++98-compat', 'c++98-compat-pedantic', 'c++20-compat', 'missing-prototypes']
  add_project_arguments('-Wno-' + warning, language: 'cpp')
endforeach

pinshard = dependency('pinshard', fallback: 'pinshard')
executable('echo', 'echo.cpp', dependencies: pinshard, install: true)

simulation = dependency('pinshard-simulation', fallback: 'pinshard')
executable('simulated', 'simulated.cpp', dependencies: simulation, build_by_default: false)
"""

LIBRARY_ROW = re.compile(r"^\| (?:the library|.*`-D(?!programs)\S+=disabled`) \| `(.*)` \|", re.M)


@pytest.fixture(scope="module")
def build(repository, new_project):
    wrap = f"[wrap-git]\nurl = {repository.as_uri()}\nrevision = main\n"
    project = new_project({"meson.build": PROJECT, "subprojects/pinshard.wrap": wrap})
    # Or a copy that is installed on this machine would be taken.
    run("meson", "setup", "build", "--force-fallback-for=pinshard", cwd=project)
    run("meson", "compile", "-C", "build", cwd=project)
    return project / "build"


def introspect(build, subject):
    return json.loads(run("meson", "introspect", f"--{subject}", build))


def test_the_readmes_example_echoes(build, serve):
    assert echoes(serve(build / "echo").connect())


def test_the_readmes_example_echoes_over_dpdk(build, echoes_over_dpdk):
    assert echoes_over_dpdk(build / "echo")


def test_only_the_library_is_built(build):
    ours = [target for target in introspect(build, "targets") if target["subproject"]]
    assert {target["type"] for target in ours} == {"static library"}
    commands = run("ninja", "-C", build, "-t", "commands", "all")
    folders = set(re.findall(r" -c \.\./subprojects/pinshard/(\w+)/", commands))
    assert folders == {"reactor", "sched", "net"}
    assert "simulation" not in commands


def test_nothing_of_ours_is_installed(build):
    assert [Path(path).name for path in introspect(build, "installed").values()] == ["echo"]


def test_a_simulation_runs(build):
    run("meson", "compile", "-C", build, "simulated")
    run(build / "simulated")


def test_the_packages_that_the_manual_lists_hold_every_header_that_the_library_reads(build):
    manual = (CHECKOUT / "docs/installing.md").read_text()
    rows = LIBRARY_ROW.findall(manual)
    packages = debian.packages_brought_by(*" ".join(rows).split())
    read = run("ninja", "-C", build, "-t", "deps")
    headers = {Path(path) for path in set(re.findall(r"^ +(/.*)", read, re.MULTILINE))}
    assert any(header.name == "liburing.h" for header in headers)
    assert not debian.files_outside(packages, headers)
