"""Next hops heal with no process."""

import socket
import time

import pytest

from bench.farm import CLIENTS, SERVICE, ip
from tests.support.network import drain, frame_of, wait_until
from xdpp.runtime.datapaths.xdp import hooks

pytestmark = pytest.mark.kernel

ROUTES = "route replace default via 203.0.113.1", "route replace default via 2001:db8:1::1"


class Stream:
    """Datagrams of one flow, ten a second. It counts them, so that a busy machine fails nothing."""

    def __init__(self, farm, family):
        kind, self._to = socket.AF_INET if family == 4 else socket.AF_INET6, (SERVICE[family], 53)
        self._sockets = []
        for machine in (farm.client, *farm.backends):
            with machine.namespace.entered():
                self._sockets.append(farm.enter_context(socket.socket(kind, socket.SOCK_DGRAM)))
            self._sockets[-1].bind((CLIENTS[family][0], 0) if machine is farm.client else self._to)

    def send(self, count=1, pause=0.1):
        for _ in range(count):
            self._sockets[0].sendto(b"x", self._to)
            time.sleep(pause)
        return self.arrived()

    def arrived(self):
        return sum(len(drain(each)) for each in self._sockets[1:])

    def heals(self):
        self.arrived()
        return any(self.send() for _ in range(20)) and self.send(3) >= 3


def flap(farm):
    ip(farm.balancer, "link set eth0 down", "link set eth0 up")
    ip(farm.balancer, "address replace 2001:db8:1::2/64 dev eth0 nodad", *ROUTES)


@pytest.mark.parametrize(
    ("mode", "pool", "family", "has_tcx"),
    [("native", "web4", 4, True), ("generic", "web6", 6, False), ("native", "web4", 6, True)],
)
def test_on_a_link(farm, monkeypatch, mode, pool, family, has_tcx):
    monkeypatch.setattr(hooks, "has_tcx", lambda _: has_tcx)
    farm.apply(f"rule web: balance {pool} if dst in service", mode=mode)
    stream = Stream(farm, family)
    assert stream.heals()
    for number, backend in enumerate(farm.backends):
        ip(backend, f"link set eth0 address 02:00:00:00:99:0{number}")
    assert stream.heals()
    flap(farm)
    time.sleep(0.2)
    assert stream.heals()
    farm.xdpp("detach")
    assert "clsact" not in farm.balancer.run("tc", "qdisc", "show")


@pytest.mark.parametrize("outer", [4, 6])
@pytest.mark.slow
def test_behind_a_router(routed, outer):
    routed.unwrap(f"VXLAN 7 over IPv{outer}")
    routed.apply(f"rule web: balance web{outer} via vxlan 7 if dst in service")
    stream = Stream(routed, 4)
    assert stream.heals()
    ip(routed.router, "link set lan address 02:00:00:00:99:01")
    assert stream.heals()
    flap(routed)
    time.sleep(0.2)
    assert stream.heals()

    # Another gateway, on an interface that is new and takes no XDP frames.
    ip(
        routed.router,
        f"link add side up type veth peer name eth1 netns {routed.balancer.namespace.path}",
    )
    ip(routed.router, "address add 198.18.3.1/24 dev side", "address add 2001:db8:3::1/64 dev side")
    ip(routed.balancer, "link set eth1 up", "address add 198.18.3.2/24 dev eth1")
    ip(routed.balancer, "address add 2001:db8:3::2/64 dev eth1 nodad")
    ip(
        routed.balancer,
        "route add 198.18.2.0/24 via 198.18.3.1",
        "route add 2001:db8:2::/64 via 2001:db8:3::1",
    )
    for tool in ("iptables", "ip6tables"):
        routed.router.run(tool, "-A", "FORWARD", "-i", "lan", "-j", "DROP")
    assert stream.heals()


def test_probes_cost_no_packet_and_are_few(routed):
    routed.unwrap("VXLAN 7 over IPv4")
    routed.apply("rule web: balance web4 via vxlan 7 if dst in service")
    stream = Stream(routed, 4)
    assert stream.heals()
    with routed.router.namespace.entered():
        listener = routed.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW))
    listener.bind(("lan", 0x806))
    start, counts = time.monotonic(), [stream.send(20, 0.005) for _ in range(25)]
    wait_until(lambda: counts.append(stream.arrived()) or sum(counts) == 500)
    assert 1 <= len(drain(listener)) <= time.monotonic() - start + 2


def test_the_relay_puts_no_stripped_tag_on_a_wrapped_packet(routed):
    routed.unwrap("VXLAN 7 over IPv4")
    routed.apply("rule web: balance web4 via vxlan 7 if dst in service", mode="native")
    stream = Stream(routed, 4)
    assert stream.heals()
    # The bridge takes the tag out of the frame, as a NIC would.
    ip(
        routed.router,
        "link add name near up type veth peer name trunk",
        "link set trunk up master lan",
    )
    with routed.router.namespace.entered():
        wire = routed.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW))
    wire.bind(("near", 0))
    macs = bytes.fromhex("020000000002 020000007777")
    frame = macs + frame_of(f"udp {CLIENTS[4][0]}:9 > {SERVICE[4]}:53 vlan 5")[12:]
    wait_until(lambda: wire.send(frame) and stream.arrived())
    time.sleep(0.2)
    stream.arrived()
    for _ in range(25):  # long enough for two probes
        wire.send(frame)
        time.sleep(0.1)
    counts = []
    wait_until(lambda: counts.append(stream.arrived()) or sum(counts) >= 25)
    assert sum(counts) == 25
