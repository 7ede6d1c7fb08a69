"""Bad flags, bad arguments for DPDK and a missing device each get one line, and nothing else."""

import shlex

import pytest

from harness.backends import BACKEND_FLAGS
from harness.native import add_tap
from harness.programs import CLI, ECHO, LAB

EAL = "--no-huge --no-pci"
DPDK = f"--stack dpdk --dpdk-args '{EAL} --vdev net_null0'"
IP = "--ip 192.0.2.2/24"


def with_arguments(arguments):
    return f"--stack dpdk {IP} --dpdk-args '{EAL} {arguments}'"


# The flags, the exit code and what the line must say.
CASES = {
    "an unknown EAL option": (with_arguments("--frobnicate"), 2, "frobnicate"),
    "a stray EAL word": (with_arguments("--vdev net_null0 stray"), 2, "stray"),
    "an unknown driver": (with_arguments("--vdev net_nothing0"), 2, "no such device"),
    "a missing interface": (with_arguments("--vdev net_af_packet0,iface=gone"), 1, "--vdev"),
    "a missing memif server": (with_arguments("--vdev net_memif0,socket=gone"), 1, "gone"),
    "no port": (with_arguments(""), 1, "no port"),
    "two ports": (with_arguments("--vdev net_null0 --vdev net_null1"), 2, "2 ports"),
    "too few queues": (with_arguments("--vdev net_af_packet0,iface=lo"), 1, "1 of the 2 shards"),
    "more shards than a tap can bear": (
        with_arguments("--vdev net_tap0") + " --shards 5 --log-level error",
        1,
        "4 of the 5 shards",
    ),
    "jumbo frames on a tap": (with_arguments("--vdev net_tap0") + " --mtu 9000", 1, "576 to"),
    "an unknown stack": ("--stack paper", 2, "kernel, dpdk"),
    "--dpdk-args alone": (f"--dpdk-args '{EAL}'", 2, "needs --stack dpdk"),
    "--ip alone": (IP, 2, "needs --stack dpdk"),
    "--gateway alone": ("--gateway 192.0.2.1", 2, "needs --stack dpdk"),
    "--mtu alone": ("--mtu 1400", 2, "needs --stack dpdk"),
    "--packets alone": ("--stack kernel --packets 512", 2, "needs --stack dpdk"),
    "no --ip": (DPDK, 2, "needs --ip"),
    "no prefix": (f"{DPDK} --ip 192.0.2.2", 2, "such as 192.0.2.2/24"),
    "an IPv6 address": (f"{DPDK} --ip 2001:db8::2/64", 2, "not an IPv4 address"),
    "a broadcast address": (f"{DPDK} --ip 192.0.2.255/24", 2, "not a host of the subnet"),
    "a gateway outside the subnet": (f"{DPDK} {IP} --gateway 198.18.0.1", 2, "gateway"),
    "--listen on another host": (f"{DPDK} {IP} --listen 192.0.2.3:80", 2, "192.0.2.2:80"),
    "too few packets": (f"{DPDK} {IP} --packets 255", 2, "256"),
    "too small an MTU": (f"{DPDK} {IP} --mtu 575", 2, "576"),
}


@pytest.fixture
def complaint(launch, home):
    def run(program, flags, code):
        if "net_tap" in flags:
            add_tap(home)  # Only to skip where that is not allowed.
        process = launch(*home.prefix, *program, *BACKEND_FLAGS, "--shards", 2, *shlex.split(flags))
        line = process.expect_complaint(code)
        assert process.output == ""
        return line

    return run


@pytest.mark.parametrize("case", CASES)
def test_the_line_names_the_cause(complaint, case):
    flags, code, words = CASES[case]
    assert words in complaint([ECHO], flags, code)


@pytest.mark.parametrize("case", ["an unknown EAL option", "no port", "no --ip"])
@pytest.mark.parametrize(
    "program", [[LAB], [CLI, "load", "tcp://192.0.2.1:9"]], ids=["lab", "load"]
)
def test_every_program_says_the_same(complaint, program, case):
    flags, code, words = CASES[case]
    assert words in complaint(program, flags, code)


def test_the_load_does_not_aim_at_itself(complaint):
    load = [CLI, "load", "tcp://192.0.2.2:9"]
    assert "the load's own" in complaint(load, with_arguments("--vdev net_tap0"), 1)
