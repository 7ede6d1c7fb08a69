"""Network namespaces, and programs on the native stack inside them."""

from pathlib import Path

import pytest

from harness import native
from harness.backends import BACKEND_FLAGS
from harness.namespaces import Namespace
from harness.native import NativeServer
from harness.programs import CLI, ECHO, skip_without


@pytest.fixture(autouse=True)
def with_dpdk():
    skip_without("dpdk")


@pytest.fixture
def new_namespace(cleanup):
    def make(beside=None):
        namespace = cleanup.enter_context(Namespace(beside))
        # Or Linux's search for routers and neighbours would show in the stack's counters.
        if Path("/proc/sys/net/ipv6").exists():
            namespace.set("ipv6.conf.default.disable_ipv6", 1)
        return namespace

    return make


@pytest.fixture
def home(new_namespace):
    """Where the program under test runs."""
    return new_namespace()


@pytest.fixture
def far(new_namespace, home):
    return new_namespace(beside=home)


@pytest.fixture
def tap(home):
    return native.over_tap(home)


@pytest.fixture
def lossy(home, far):
    """Loses 2% in each direction."""
    return native.through_lossy_bridge(home, far, one_in=50)


@pytest.fixture
def gateway(home, far):
    return native.through_gateway(home, far, far_mtu=1000)


@pytest.fixture
def serve_on(cleanup):
    """Starts a server on the native stack, and waits until it listens."""

    def start(wiring, *flags, program=ECHO):
        command = [*wiring.home.prefix, program, *BACKEND_FLAGS, *wiring.flags, *flags]
        return cleanup.enter_context(NativeServer(*command, linux=wiring.linux)).await_listening()

    return start


@pytest.fixture
def load_on(launch):
    """Starts `pinshard load` on the native stack."""

    def start(wiring, target, *flags, connections=8, duration="100ms"):
        plan = ["--connections", connections, "--duration", duration, "--timeout", "50s", "--json"]
        command = [*wiring.home.prefix, CLI, "load", target, *BACKEND_FLAGS, *wiring.flags]
        return launch(*command, *plan, *flags)

    return start
