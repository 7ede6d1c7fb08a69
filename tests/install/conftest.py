"""The working tree as a git repository, a copy installed from it, and checks for a user's server.

The suite compiles the library only once, unoptimised, as a subproject. Its optimised builds have
the flags and the relative paths of ./dev's, so ccache has all of their objects.
"""

import shutil

import pytest

from harness import native
from harness.backends import BACKEND_FLAGS
from harness.clients import echoes
from harness.installation import Installation, run
from harness.manual import readme_example
from harness.namespaces import Namespace
from harness.programs import CHECKOUT


@pytest.fixture(scope="session", autouse=True)
def plain_environment():
    """Neither the developer's git settings nor their flags reach what the tests start."""
    with pytest.MonkeyPatch.context() as environment:
        for name in "CPPFLAGS CXXFLAGS LDFLAGS DESTDIR DEBFULLNAME DEBEMAIL".split():
            environment.delenv(name, raising=False)
        environment.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
        environment.setenv("GIT_CONFIG_SYSTEM", "/dev/null")
        environment.setenv("CXX", "ccache clang++-19")
        environment.setenv("CCACHE_NOHASHDIR", "1")
        yield


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """Its one commit is the working tree, with the changes that are not committed there."""
    folder = tmp_path_factory.mktemp("repository")
    run("git", "init", "--bare", "--initial-branch=main", folder)
    git = ["git", f"--git-dir={folder}", f"--work-tree={CHECKOUT}"]
    run(*git, "add", "--all", cwd=CHECKOUT)
    run(*git, "-c", "user.name=pinshard", "-c", "user.email=", "commit", "-m", "The working tree")
    return folder


@pytest.fixture(scope="session")
def moved_installation(repository, tmp_path_factory):
    """Installed to an odd prefix, which then moved. Its source and its build are gone."""
    folder = tmp_path_factory.mktemp("installed")
    source, prefix = folder / "source", folder / "first prefix"
    run("git", "clone", repository, source)
    run(
        "meson", "setup", "build", f"--prefix={prefix}", "-Ddebug=true", "-Dwerror=true", cwd=source
    )
    run("meson", "install", "-C", "build", cwd=source)
    shutil.rmtree(source)
    return Installation(prefix.rename(folder / "second prefix"))


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    """Makes a folder with the README's echo.cpp, a small simulated.cpp, and the given files."""

    def make(files=None):
        folder = tmp_path_factory.mktemp("project")
        simulated = (CHECKOUT / "tests/install/simulated.cpp").read_text()
        sources = {"echo.cpp": readme_example(), "simulated.cpp": simulated}
        for name, text in (sources | (files or {})).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        return folder

    return make


@pytest.fixture
def echoes_over_dpdk(cleanup):
    """Whether a program echoes through a tap device, whose driver DPDK must load as a plugin."""

    def ask(program):
        home = cleanup.enter_context(Namespace())
        command = [*home.prefix, program, *BACKEND_FLAGS, *native.over_tap(home).flags]
        server = cleanup.enter_context(native.NativeServer(*command, linux=home))
        return echoes(server.await_listening().connect())

    return ask
