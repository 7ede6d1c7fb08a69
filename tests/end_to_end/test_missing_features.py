"""A program that is asked for what its build lacks says how to get it."""

import pytest

from harness.load_results import complaint_of
from harness.programs import ECHO

GET_DPDK = "apt install libdpdk-dev, then build again with -Ddpdk=enabled"
GET_OPENSSL = "install libssl-dev, and build with -Dopenssl=enabled"

ON_DPDK = {"stack": "dpdk", "ip": "192.0.2.2/24", "dpdk_args": "--no-huge --no-pci"}


@pytest.mark.only_without("dpdk")
def test_a_server_on_dpdk_is_refused(launch_server):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in ON_DPDK.items()]
    assert GET_DPDK in launch_server(ECHO, *flags, listen="192.0.2.2:80").expect_complaint(1)


@pytest.mark.only_without("dpdk")
def test_a_load_on_dpdk_is_refused(load):
    assert GET_DPDK in complaint_of(load(80, host="192.0.2.1", **ON_DPDK))


@pytest.mark.only_without("openssl")
def test_a_server_with_a_certificate_is_refused(launch_server, authority):
    server = launch_server(ECHO, *authority.issue().flags)
    assert GET_OPENSSL in server.expect_complaint(1)


@pytest.mark.only_without("openssl")
@pytest.mark.parametrize("scheme", ["tls", "https", "wss"])
def test_a_load_over_tls_is_refused(load, closed_port, scheme):
    assert GET_OPENSSL in complaint_of(load(closed_port, scheme=scheme))
