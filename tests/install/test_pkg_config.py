"""After `meson install` to any prefix, pkg-config gives all that a user's program needs."""

import pytest

from harness.clients import echoes
from harness.installation import run
from harness.programs import project_version


@pytest.fixture(scope="module")
def echo(moved_installation, new_project):
    project = new_project()
    flags = moved_installation.pkg_config("--cflags", "--libs")
    run("clang++-19", "-O2", "echo.cpp", "-o", "echo", *flags, cwd=project)
    return project / "echo"


def test_the_readmes_example_echoes(echo, serve):
    assert echoes(serve(echo).connect())


def test_the_readmes_example_echoes_over_dpdk(echo, echoes_over_dpdk):
    assert echoes_over_dpdk(echo)


def test_a_simulation_runs(moved_installation, new_project):
    project = new_project()
    flags = moved_installation.pkg_config("--cflags", "--libs", package="pinshard-simulation")
    run("clang++-19", "simulated.cpp", "-o", "simulated", *flags, cwd=project)
    run(project / "simulated")


def test_the_version_is_the_projects(moved_installation):
    assert moved_installation.pkg_config("--modversion") == [project_version()]


def test_the_programs_are_installed_and_nothing_from_the_tests(
    installation, moved_installation, serve
):
    assert set(installation.programs) == {"pinshard", "pinshard-echo", "pinshard-lab"}
    assert echoes(serve(moved_installation.programs["pinshard-echo"]).connect())
