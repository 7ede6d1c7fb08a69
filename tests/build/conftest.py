"""Fixtures that run the benchmarks and the compiler."""

import pytest

from harness.bench import Bench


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
