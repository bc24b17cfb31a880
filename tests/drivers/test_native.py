"""Verdicts, cookies, `balance` and swaps, in the drivers."""

import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

import xdpp
from tests.drivers.machine import PEER4, PEER6, SERVICE4, SERVICE6, Guest, Wire
from tests.drivers.support import (
    ACK,
    BALANCE,
    BLOCK,
    BOND,
    COOKIES,
    FORGED,
    FORWARDING,
    HOSTS,
    LAST,
    SYN,
    padded,
    segment,
    syn_ack_in,
    tagged,
    untagged,
    vlan_on,
)
from tests.support.files import policy_of
from tests.support.network import CLIENT_MAC, HOST4, HOST6, endpoint, frame_of
from xdpp.commands.engines import ReferenceEngine
from xdpp.reference.frames import decode

pytestmark = pytest.mark.kernel

VERDICTS = """
rule listed:  drop if src in { 198.18.9.0/24, 2001:db8:9::/48 }
rule pieces:  drop if fragment
rule xmas:    drop if tcp.flags has fin|psh|urg
rule small:   drop if tcp.mss < 500
rule payload: drop if payload at 0 == "bad"
rule long:    drop if length > 1400 and dport == 7
rule ping:    drop if icmp.type == 8 or icmp6.type == 128
"""
ACK_FLOOD = f"rule acks: drop if tcp and not syn and not established\n{COOKIES}"
GUARDING = "rule replies: pass if reply\nrule web: synproxy if tcp and dport == 80\ndefault drop"


@dataclass
class Link:
    guest: Guest
    wire: Wire
    name: str  # has the policy
    top: str  # has the addresses
    mtu: int

    def dressed(self, frame):
        return tagged(frame) if self.top == "vlan7" else frame

    def send(self, *frames):
        self.wire.send(*map(self.dressed, frames))

    def passed(self):
        self.send(LAST)
        return self.guest.call("watched", LAST)


@pytest.fixture(params=["virtio-1500", "virtio-9000", "bond-1500", "bond-9000", "vlan-1500"])
def link(guest, request):
    kind, mtu = request.param.split("-")
    name = "eth0" if kind == "virtio" else "bond0"
    top = "vlan7" if kind == "vlan" else name
    guest.ip(*BOND * (kind != "virtio"), *[vlan_on(name)] * (kind == "vlan"))
    guest.connect(top, "eth0", int(mtu))
    return Link(guest, Wire(guest, "eth0"), name, top, int(mtu))


def frames_for(mtu):
    for family, listed in ((4, "198.18.9.1"), (6, "2001:db8:9::1")):
        source, host = FORGED[family], HOSTS[family]
        ends, elsewhere = (f"{endpoint(source, 4000)} > {endpoint(host, n)}" for n in (7, 8))
        yield padded(f"udp {endpoint(listed, 4000)} > {endpoint(host, 9)} length {mtu}")
        yield padded(f"{'icmp' if family == 4 else 'icmp6'} {source} > {host}")
        for rest in ("", "fragment first", "length 1400", "length 1401", f"length {mtu}"):
            yield padded(f"udp {ends} {rest}")
        for rest in ("fin|psh|urg", "syn mss 499", "syn mss 500"):
            yield padded(f"tcp {ends} {rest}")
        for word in ("bad", "fine"):
            yield padded(f'tcp {elsewhere} payload "{word}" length {mtu}')
        yield padded(f"tcp {ends} length {mtu}")[:14] + bytes(46)  # a wrong version


def test_verdicts_are_those_of_the_reference(link):
    guest, frames = link.guest, list(frames_for(link.mtu))
    outcomes = list(map(ReferenceEngine(policy_of(VERDICTS)).run, frames))
    assert guest.problems(VERDICTS, link.name) == {}
    assert guest.apply(VERDICTS, link.name, "auto")[0].mode == "native"
    guest.call("watch", link.top)
    link.send(*frames)
    expected = [
        frame for frame, each in zip(frames, outcomes, strict=True) if each.verdict == "pass"
    ]
    assert [frame for frame in link.passed() if frame in frames] == expected
    dropped = Counter(each.rule for each in outcomes if each.verdict == "drop")
    assert len(dropped) == 8
    assert dropped.items() <= guest.counts(link.name).items()


@pytest.mark.parametrize("policy", [COOKIES, ACK_FLOOD], ids=["alone", "ack-flood"])
def test_a_cookie_makes_a_connection(link, policy):
    guest = link.guest
    guest.call("sysctl", {"ipv4/tcp_syncookies": 2})
    guest.call("listen", 80)
    guest.ip(f"route add {FORGED[4]} dev {link.top}")  # or the kernel makes no connection
    assert guest.problems(policy, link.name) == {}
    guest.apply(policy, link.name)
    for family in (4, 6):
        link.send(segment(family, SYN, 100))
        reply = link.wire.receive(syn_ack_in)
        cookie, acknowledged = syn_ack_in(reply)
        assert (acknowledged, reply) == (101, link.dressed(untagged(reply)))
        data = bytes(range(200)) * ((link.mtu - 60) // 200)
        link.send(
            segment(family, ACK, 101, cookie + 1), segment(family, ACK, 101, cookie + 1, data)
        )
        assert guest.call("receive", len(data)) == data
    assert guest.call(xdpp.status, link.name).syncookies.sent == {80: 2}


@pytest.mark.parametrize("link", ["virtio-1500", "virtio-9000", "bond-1500"], indirect=True)
def test_a_real_client_sends_segments_that_nothing_merges(link):
    guest, data = link.guest, bytes(range(256)) * 2000
    guest.call("sysctl", {"ipv4/tcp_syncookies": 2})
    guest.call("listen", 80)
    guest.apply(f"rule merged: drop if length > {link.mtu}\n{COOKIES}", link.name)
    for own, host in ((PEER4, HOST4), (PEER6, HOST6)):
        with guest.outside.socket(own, socket.SOCK_STREAM) as client, ThreadPoolExecutor() as pool:
            client.connect((host, 80))
            pool.submit(client.sendall, data)
            assert guest.call("receive", len(data)) == data
    assert guest.counts(link.name)["merged"] == 0
    assert guest.call(xdpp.status, link.name).syncookies.sent[80] >= 2


@pytest.mark.parametrize("link", ["virtio-9000", "bond-1500"], indirect=True)
def test_replies_and_proxied_connections_get_in(link):
    guest, data = link.guest, bytes(link.mtu - 48)
    guest.call("run", "modprobe", "nf_conntrack")
    guest.call("sysctl", {"netfilter/nf_conntrack_tcp_loose": 0})
    guest.call("listen", 80)
    guest.apply(GUARDING, link.name)
    for own, host in ((PEER4, HOST4), (PEER6, HOST6)):
        server, stranger = (guest.outside.socket(own, socket.SOCK_DGRAM) for _ in "12")
        guest.call("ask", *server.getsockname()[:2])
        _, client = server.recvfrom(1)
        stranger.sendto(b"unasked", client)
        server.sendto(data, client)
        assert guest.call("answer") == data
        with guest.outside.socket(own, socket.SOCK_STREAM) as near:
            near.connect((host, 80))
            near.sendall(data)
            assert guest.call("receive", len(data)) == data
    assert guest.call(xdpp.status, link.name).synproxy.completed == 2


@pytest.mark.parametrize("link", ["vlan-1500"], indirect=True)
def test_a_tagged_request_is_watched_and_a_tagged_syn_is_proxied(link):
    guest = link.guest
    guest.call("run", "modprobe", "nf_conntrack")
    guest.call("sysctl", {"netfilter/nf_conntrack_tcp_loose": 0})
    guest.call("listen", 80)
    guest.ip(
        f"route add {FORGED[4]} dev vlan7",
        f"neighbour add {FORGED[4]} lladdr {CLIENT_MAC} dev vlan7",
    )
    guest.apply(GUARDING, link.name)
    guest.call("ask", FORGED[4], 53)
    port = int.from_bytes(untagged(link.wire.receive(lambda each: b"\0\x35\0\x09" in each))[34:36])
    link.send(*(padded(f'udp {FORGED[4]}:{n} > {HOST4}:{port} payload "{n}"') for n in (54, 53)))
    assert guest.call("answer") == b"53"
    link.send(segment(4, SYN, 100))
    cookie, _ = syn_ack_in(link.wire.receive(syn_ack_in))
    link.send(segment(4, ACK, 101, cookie + 1))
    link.wire.receive(lambda each: untagged(each)[34:38] == b"\0\x50\x0f\xa0")  # the window opens
    link.send(segment(4, ACK, 101, cookie + 1, b"hello!"))
    assert guest.call("receive", 6) == b"hello!"


def test_balance_changes_only_the_macs(link):
    guest = link.guest
    guest.call("sysctl", FORWARDING)
    if link.top != link.name:
        with pytest.raises(xdpp.XdppError, match="vlan7 cannot transmit XDP frames"):
            guest.apply(BALANCE, link.name)
        guest.ip("address flush dev vlan7")
        guest.outside.ip("address flush dev eth0")
        guest.connect(link.name, "eth0")
    assert guest.problems(BALANCE, link.name) == {}
    guest.apply(BALANCE, link.name)
    for family, service in ((4, SERVICE4), (6, SERVICE6)):
        for length in (100, link.mtu):
            ends = f"{endpoint(FORGED[family], 4000)} > {endpoint(service, 9)}"
            frame = link.dressed(padded(f"udp {ends} length {length}"))
            link.wire.send(frame)
            sent = link.wire.receive(lambda each, frame=frame: len(each) == len(frame))
            assert sent == frame[6:12] + frame[:6] + frame[12:]
    (device,) = guest.call(xdpp.status, link.name).forwarding.devices
    assert (device.name, device.sent, device.failed) == (link.name, 4, 0)


def test_a_tunnel_takes_what_fits_and_the_rest_gets_an_error(link):
    guest = link.guest
    guest.call("sysctl", FORWARDING)
    if link.top != link.name:
        guest.ip("address flush dev vlan7")
        guest.outside.ip("address flush dev eth0")
        guest.connect(link.name, "eth0")
    guest.apply(BALANCE.replace("web if", "web via vxlan 7 if"), link.name)
    for family, service, overhead in ((4, SERVICE4, 50), (6, SERVICE6, 70)):
        ends = f"{endpoint(FORGED[family], 4000)} > {endpoint(service, 9)}"
        for length in (100, link.mtu - overhead) * 2:
            frame = frame_of(f"udp {ends} length {length}")
            link.wire.send(link.dressed(frame))
            sent = link.wire.receive(lambda each, end=frame[12:]: each.endswith(end))
            assert (len(sent), decode(sent).dport) == (len(frame) + overhead, 4789)
            time.sleep(0.4)  # so that some go by the relay
        frame = frame_of(f"udp {ends} length {link.mtu - overhead + 1}")
        link.wire.send(link.dressed(frame))
        error = link.wire.receive(lambda each, quote=frame[14:110]: each.endswith(quote))
        assert int.from_bytes(error[-100:-96]) == link.mtu - overhead


def test_swaps_under_traffic_lose_nothing_and_let_nothing_through(link):
    guest, stop = link.guest, threading.Event()
    good, bad = (padded(f"udp 198.18.{n}.1:9 > {HOST4}:9 length {link.mtu}") for n in (0, 9))
    other = f"rule other: drop if dport == 23\n{BLOCK}"

    def send():
        for sent in range(1, 3000):
            link.send(bad, good)
            if stop.wait(0.02):
                return sent
        return pytest.fail("the traffic ended before the swaps did")

    guest.build(other)
    guest.apply(BLOCK, link.name)
    guest.call("watch", link.top)
    changes = guest.carrier_changes("eth0")
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send)
        try:
            for policy in (other, BLOCK, other):
                assert "no gap" in guest.apply(policy, link.name)[0].reason
            guest.apply(BLOCK, link.name, confirm_within=600)
            guest.call(xdpp.confirm, link.name)
        finally:
            stop.set()
    passed, sent = link.passed(), sending.result()
    assert (passed.count(good), passed.count(bad), sent > 5) == (sent, 0, True)
    assert guest.counts(link.name)["block"] == sent
    assert guest.carrier_changes("eth0") == changes
