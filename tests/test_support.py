"""What the kernel tests take for granted about their namespaces."""

import socket

import pytest

pytestmark = pytest.mark.kernel


def test_an_ipv6_address_works_as_soon_as_it_is_added(net):
    # Duplicate address detection draws out a wait that is otherwise a few microseconds.
    net.host.sysctl("net.ipv6.conf.eth0.accept_dad", 1)
    net.host.sysctl("net.ipv6.conf.eth0.router_solicitation_delay", 0)
    net.host.sysctl("net.ipv6.neigh.eth0.retrans_time_ms", 200)
    net.host.ip("address add 2001:db8:1::9/64 dev eth0")
    server = net.host.socket("2001:db8:1::9", socket.SOCK_DGRAM)
    net.client.socket("2001:db8:1::2", socket.SOCK_DGRAM).sendto(b"hello", server.getsockname())
    assert server.recv(9) == b"hello"
