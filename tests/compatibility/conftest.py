"""Fixtures that build the frozen programs against the installed copy, and prepare their runs."""

import functools
import os

import pytest
from releases import SERVER, SERVER_SOURCE

from harness.installation import run


@pytest.fixture(scope="session")
def built(installation, tmp_path_factory):
    """Gives the program of a source file, which is alone in its folder."""

    @functools.cache
    def build(source):
        name = SERVER if source.name == SERVER_SOURCE else source.stem
        program = tmp_path_factory.mktemp("program") / name
        simulated = "<pinshard/net/simulation.hpp>" in source.read_text()
        package = "pinshard-simulation" if simulated else "pinshard"
        flags = installation.pkg_config("--cflags", "--libs", package=package)
        warnings = ["-Wall", "-Wextra", "-Werror"]
        run("clang++-19", "-O0", "-fuse-ld=lld-19", *warnings, source, "-o", program, *flags)
        return program

    return build


@pytest.fixture
def place(tmp_path, authority):
    """A working folder with the certificates that the programs expect."""
    authority.issue("server")
    authority.issue("client")
    return tmp_path


@pytest.fixture
def path_for(installation, built):
    """Gives the environment in which a folder's command lines find their programs."""

    def environment(folder):
        own = [built(source).parent for source in folder.glob(SERVER_SOURCE)]
        return {"PATH": ":".join(map(str, [*own, installation.prefix / "bin", os.environ["PATH"]]))}

    return environment
