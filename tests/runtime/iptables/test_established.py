"""The fallback's `established`, against real sockets. XDP is the control."""

import socket

import pytest

from tests.support.network import CLIENTS4, CLIENTS6, HOST4, HOST6, drain, endpoint, wait_until

pytestmark = [
    pytest.mark.kernel,
    pytest.mark.parametrize(
        ("host", "client"), [(HOST4, CLIENTS4[0]), (HOST6, CLIENTS6[0])], ids=["ipv4", "ipv6"]
    ),
]

CLOSED = "rule open: pass if established\nrule once: pass if udp and dport == 53 under 1/h\n"
CLOSED += "rule closed: drop if udp"


@pytest.mark.parametrize("mode", ["native", "iptables"])
def test_only_a_connected_udp_socket_is_established(net, host, client, mode):
    def bound(port):
        return net.host.socket(host, socket.SOCK_DGRAM, port)

    peer, earlier = net.client.socket(client, socket.SOCK_DGRAM, 4000), bound(5000)
    earlier.connect((client, 4000))
    net.apply(CLOSED, mode=mode)
    idle, server, later = bound(54), bound(53), bound(5001)
    peer.sendto(b"asked", (host, 53))
    server.sendto(b"answered", server.recvfrom(9)[1])
    later.connect((client, 4000))
    later.send(b"question")
    assert (peer.recv(9), peer.recv(9)) == (b"answered", b"question")
    for port in (53, 54, 5000, 5001):
        peer.sendto(b"hello", (host, port))
    assert (earlier.recv(9), later.recv(9)) == (b"hello", b"hello")
    wait_until(lambda: net.packets("closed") == 2)
    assert (drain(idle), drain(server)) == ([], [])


def test_a_flow_that_began_during_a_trial_outlasts_it(net, host, client):
    net.apply(CLOSED, mode="iptables")
    net.apply(CLOSED, mode="iptables", confirm_within=60)
    peer = net.client.socket(client, socket.SOCK_DGRAM, 4000)
    asker = net.host.socket(host, socket.SOCK_DGRAM)
    asker.connect((client, 4000))
    asker.send(b"?")
    net.host.xdpp("rollback")
    peer.sendto(b"!", peer.recvfrom(9)[1])
    assert asker.recv(9) == b"!"


def test_a_full_table_of_flows_cuts_off_no_answer(net, host, client):
    net.apply(CLOSED, mode="iptables")
    names = net.host.run("ipset", "list", "-name").stdout.split()
    for name in (each for each in names if ":flows." in each):
        family = net.host.run("ipset", "save", name).stdout.split()[4]
        full = f"create full hash:ip,port,ip family {family} maxelem 0 timeout 9\nswap full {name}"
        net.host.run("ipset", "restore", input=f"{full}\ndestroy full\n")
    peer = net.client.socket(client, socket.SOCK_DGRAM, 4000)
    asker = net.host.socket(host, socket.SOCK_DGRAM)
    asker.connect((client, 4000))
    for _ in range(2):
        asker.send(b"?")
        peer.sendto(b"!", peer.recvfrom(9)[1])
        assert asker.recv(9) == b"!"


def test_the_ack_of_the_kernels_cookie_passes_and_a_forged_one_does_not(net, variant, host, client):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    listener = net.host.socket("::", socket.SOCK_STREAM, 80)
    listener.listen()
    net.apply("rule acks: drop if tcp and not syn and not established", mode="iptables")
    session = net.client.socket(client, socket.SOCK_STREAM)
    session.connect((host, 80))
    session.send(b"hello")
    with listener.accept()[0] as accepted:
        assert (accepted.recv(9), net.packets("acks")) == (b"hello", 0)
        forged = "198.18.0.1" if host == HOST4 else "2001:db8:bad::1"
        net.inject(f"tcp {endpoint(forged, 4000)} > {endpoint(host, 80)} ack")
        wait_until(lambda: net.packets("acks") == 1)
