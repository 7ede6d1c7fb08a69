"""Runs programs on the native stack, and wires them to Linux inside network namespaces."""

import json
import re
import socket
from collections import Counter

from .processes import Server

# From the ranges that are set aside for documentation and for benchmarks.
LINUX_IP = "192.0.2.1"
NATIVE_IP = "192.0.2.2"
FAR_GATEWAY_IP = "198.18.0.1"
FAR_IP = "198.18.0.2"

TAP = "tap0"
TAP_DEVICE = f"net_tap0,iface={TAP}"
SHARDS = 2


def stack_flags(device=TAP_DEVICE, ip=NATIVE_IP, shards=SHARDS):
    arguments = f"--no-huge --no-pci --vdev {device}"
    return ["--shards", shards, "--stack", "dpdk", "--dpdk-args", arguments, "--ip", f"{ip}/24"]


def counters_of(process):
    """What the stack of a program that has ended had counted."""
    line = process.expect_log(r"the native stack has stopped:(.*)\n")[1]
    return Counter({name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", line)})


class NativeServer(Server):
    """Its clients are Linux's sockets in the namespace `linux`."""

    def __init__(self, *command, linux):
        super().__init__(*command)
        self.linux = linux

    def new_client(self):
        return self._clients.enter_context(self.linux.socket())

    def connect(self, *, kernel_buffers=None):
        client = self.new_client()
        if kernel_buffers:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, kernel_buffers)
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, kernel_buffers)
        client.connect((self.host, self.port))
        return client

    def stop_and_count(self):
        self._clients.close()
        return counters_of(self.stop())


class Wiring:
    """A device for the native stack in the namespace `home`, with Linux at its other end.

    That end is `linux_ip`, in the namespace `linux`. `flags` are what the program needs.
    """

    def __init__(self, home, linux, linux_ip=LINUX_IP, flags=None):
        self.home, self.linux, self.linux_ip = home, linux, linux_ip
        self.flags = flags or stack_flags()


def add_tap(home):
    # Made beforehand, so that a client finds Linux ready for its first packet. DPDK brings it up.
    home.run_or_skip(f"ip tuntap add {TAP} mode tap multi_queue")


def _add_cable(home, far, mtu=1500):
    """A veth pair from `near` to `far`. Without offloads it carries what a wire would."""
    home.run_or_skip(f"ip link add near mtu {mtu} type veth peer far mtu {mtu} netns {far.pid}")
    home.run("ethtool -K near tx off", "ip link set near up")
    far.run("ethtool -K far tx off", "ip link set far up")


def over_tap(home):
    add_tap(home)
    home.run(f"ip address add {LINUX_IP}/24 dev {TAP}")
    return Wiring(home, home)


def over_af_packet(home, far):
    _add_cable(home, far)
    far.run(f"ip address add {LINUX_IP}/24 dev far")
    return Wiring(home, far, flags=stack_flags(f"net_af_packet0,iface=near,qpairs={SHARDS}"))


def through_gateway(home, far, far_mtu):
    """The far host offers full-sized segments, so only the gateway can tell of the smaller MTU."""
    over_tap(home)
    _add_cable(home, far, far_mtu)
    home.run(f"ip address add {FAR_GATEWAY_IP}/24 dev near")
    home.set("ipv4.ip_forward", 1)
    far.run(
        f"ip address add {FAR_IP}/24 dev far",
        f"ip route add default via {FAR_GATEWAY_IP} advmss 1460",
    )
    return Wiring(home, far, FAR_IP, [*stack_flags(), "--gateway", LINUX_IP])


def through_lossy_bridge(home, far, one_in):
    """Drops as packets enter the bridge. A sender is told of a drop on its way out, and retries."""
    add_tap(home)
    _add_cable(home, far)
    home.run_or_skip("ip link add bridge0 up type bridge")
    home.run_or_skip("nft add table netdev loss")
    for port in (TAP, "near"):
        hook = f"type filter hook ingress device {port} priority 0;"
        rule = f"ip protocol tcp numgen inc mod {one_in} == {one_in // 2} counter drop;"
        home.run(f"ip link set {port} master bridge0")
        home.run_or_skip(f"nft 'add chain netdev loss {port} {{ {hook} {rule} }}'")
    far.run(f"ip address add {LINUX_IP}/24 dev far")
    return Wiring(home, far)


def packets_dropped(wiring):
    """By the lossy bridge: of those from the native stack, and of those from Linux."""
    listing = json.loads(wiring.home.run("nft --json list table netdev loss"))["nftables"]
    dropped = {
        rule["chain"]: step["counter"]["packets"]
        for rule in (item["rule"] for item in listing if "rule" in item)
        for step in rule["expr"]
        if "counter" in step
    }
    return dropped[TAP], dropped["near"]
