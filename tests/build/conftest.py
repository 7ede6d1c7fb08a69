"""Fixtures that run the benchmarks, and that compile against an installed copy of the build."""

import shlex
from pathlib import Path

import pytest

from harness.bench import Bench
from harness.processes import Process
from harness.programs import BUILD


class Installation:
    def __init__(self, root: Path):
        with Process("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root) as meson:
            meson.expect_exit(0)
        self.root = root
        (self._package_file,) = root.rglob("pinshard.pc")
        (self.headers,) = root.rglob("include/pinshard")
        self.compile_flags = self.pkg_config("--cflags")

    def pkg_config(self, *questions, package="pinshard"):
        environment = {
            "PKG_CONFIG_PATH": str(self._package_file.parent),
            "PKG_CONFIG_SYSROOT_DIR": str(self.root),
        }
        with Process("pkg-config", *questions, package, env=environment) as answer:
            return shlex.split(answer.expect_exit(0).output)


@pytest.fixture(scope="session")
def installation(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("installation"))


@pytest.fixture
def bench(launch, tmp_path):
    return Bench(launch, tmp_path / "report")


@pytest.fixture
def check_syntax(launch, tmp_path_factory):
    """Starts a compiler on `source`, with warnings as errors."""

    def start(source, *flags, compiler="clang++-19"):
        file = tmp_path_factory.mktemp("source") / "example.cpp"
        file.write_text(source)
        return launch(compiler, "-fsyntax-only", "-Wall", "-Wextra", "-Werror", *flags, file)

    return start
