"""Fixtures that start programs, and see to it that each one's end is checked."""

import os
import signal
from contextlib import ExitStack

import pytest

from harness.backends import BACKEND, BACKEND_FLAGS
from harness.certificates import Authority
from harness.installation import install_the_build
from harness.processes import Process, Server
from harness.programs import built_with, skip_without


def pytest_configure():
    # A script's background job ignores SIGINT, and so would every program that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Debian has nginx, nft and ethtool there, and puts them only on root's path.
    os.environ["PATH"] = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])


def is_for_this_run(item):
    return all(BACKEND in mark.args for mark in item.iter_markers("only_on")) and not any(
        built_with(*mark.args) for mark in item.iter_markers("only_without")
    )


def pytest_collection_modifyitems(items):
    """Leaves out the tests for another driver or build. They are not skipped: its run has them."""
    items[:] = filter(is_for_this_run, items)


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        skip_without(*mark.args)


@pytest.fixture(scope="session")
def installation(tmp_path_factory):
    """An installed copy of the build under test."""
    return install_the_build(tmp_path_factory.mktemp("installation"))


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def launch(cleanup):
    return lambda *command, **options: cleanup.enter_context(Process(*command, **options))


@pytest.fixture
def launch_server(cleanup):
    """Starts a server that may fail to start. `under` is a prefix from harness.confinement."""

    def start(program, *flags, listen="127.0.0.1:0", under=(), **options):
        address = ["--listen", listen] if listen else []
        command = [*under, program, *BACKEND_FLAGS, *address, *flags]
        return cleanup.enter_context(Server(*command, **options))

    return start


@pytest.fixture
def serve(launch_server):
    """Starts a server, and waits until it listens."""
    return lambda *command, **options: launch_server(*command, **options).await_listening()
