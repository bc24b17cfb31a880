"""Real nmap scans against the scan meter."""

import socket

import pytest

from tests.support.network import CLIENTS4, HOST4

pytestmark = pytest.mark.kernel

POLICY = """
dynamic set scanners
rule banned: drop if src in scanners
rule scan: ban scanners for 10m if syn or udp over 20 ports in 10s per src
"""


@pytest.mark.parametrize("kind", ["-sS", "-sT", "-sU"])
def test_a_scan_is_banned(net, kind):
    net.apply(POLICY)
    pace = ["--max-retries", "0", "--min-rate", "500", "--host-timeout", "20s"]
    net.client.run("nmap", kind, "-n", "-Pn", "-p", "1-60", *pace, HOST4)
    assert list(net.entries("scanners")) == ["203.0.113.2/32"]
    assert net.packets("scan") == 1
    assert net.passes(CLIENTS4[0])


def test_a_busy_client_of_a_few_ports_never_is(net):
    net.apply(POLICY)
    listeners = [net.host.socket(HOST4, socket.SOCK_STREAM, port) for port in (22, 80, 443)]
    for listener in listeners:
        listener.listen()
    for listener in listeners * 200:
        with net.client.socket(CLIENTS4[0], socket.SOCK_STREAM) as client:
            client.connect(listener.getsockname())
            listener.accept()[0].close()
    assert (net.entries("scanners"), net.packets("scan")) == ({}, 0)
