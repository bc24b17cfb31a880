"""Bonds and VLAN devices: at boot, under the fallback, and with merged packets."""

import time

import pytest

import xdpp
from tests.drivers.machine import SERVICE4, Wire
from tests.drivers.support import (
    ACK,
    BALANCE,
    BLOCK,
    BOND,
    COOKIES,
    LAST,
    SYN,
    padded,
    segment,
    syn_ack_in,
    tagged,
    vlan_on,
)
from tests.support.network import HOST4, HOST_MAC, wait_until

pytestmark = pytest.mark.kernel

METER = "rule rate: drop if tcp over 100/s"
BAD = padded(f"udp 198.18.9.1:9 > {HOST4}:9")


def test_each_member_of_a_bond_filters(guest):
    guest.ip(*BOND)
    guest.connect("bond0", "eth0")
    guest.outside.ip("link set eth1 up")
    guest.apply(BLOCK, "bond0")
    guest.call("watch", "bond0")
    for nic in ("eth1", "eth0"):
        guest.ip(f"link set bond0 type bond active_slave {nic}")
        Wire(guest, nic).send(BAD, LAST)
        assert BAD not in guest.call("watched", LAST)
    assert guest.counts("bond0")["block"] == 2


def test_native_balance_on_a_bond_needs_its_members_forwarding(guest):
    def backend_after_a_packet():
        wire.send(padded(f"udp 198.18.0.1:9 > {SERVICE4}:9"), LAST)
        guest.call("watched", LAST)
        backend = guest.call(xdpp.status, "bond0").forwarding.pools[0].backends[0]
        return backend.packets, backend.failed

    def forward(value, *names):
        guest.call("sysctl", {f"ipv{n}/conf/{e}/forwarding": value for e in names for n in (4, 6)})

    guest.ip(*BOND)
    guest.connect("bond0", "eth0")
    guest.call("watch", "bond0")
    wire = Wire(guest, "eth0")
    forward(1, "bond0")
    with pytest.raises(xdpp.XdppError, match="needs IPv4 forwarding on eth0"):
        guest.apply(BALANCE, "bond0")
    forward(1, "eth0", "eth1")
    guest.apply(BALANCE, "bond0")
    assert backend_after_a_packet() == (1, 0)
    forward(0, "eth0")
    time.sleep(0.2)  # the next hop that was found is kept for half of that
    assert backend_after_a_packet() == (1, 1)
    guest.call("lose_pins")
    code, said = guest.call("command", "restore")
    assert (code, "needs IPv4 forwarding on eth0" in said) == (0, True)


@pytest.mark.parametrize(
    ("setup", "top", "instead"),
    [
        (BOND, "bond0", "--dev eth0 --dev eth1"),
        ([vlan_on("eth0")], "vlan7", "--dev eth0"),
        ([*BOND, vlan_on("bond0")], "vlan7", "--dev eth0 --dev eth1"),
        (["link add top link eth0 type ipvlan"], "top", "--dev eth0"),
        (["link add top type team", "link set eth0 master top"], "top", "--dev eth0"),
    ],
    ids=["bond", "vlan", "vlan-on-bond", "ipvlan", "team"],
)
def test_generic_mode_above_gro_is_refused_where_it_matters(guest, setup, top, instead):
    guest.ip(*setup)
    with pytest.raises(xdpp.XdppError, match=f"(?s)GRO merges packets on eth0.*`{instead}`"):
        guest.apply(METER, top, "generic")
    assert guest.apply(BLOCK, top, "generic")[0].differences == ()


def test_auto_does_not_fall_to_generic_mode_on_merged_packets(guest):
    """This bond offers native XDP, and then refuses it, so only the attach can tell."""
    guest.ip("link add bond0 type bond", "link set eth2 master bond0", "link set bond0 mtu 9000")
    with pytest.raises(xdpp.XdppError, match=r"MTU 9000 too large for XDP, and .* rule rate"):
        guest.apply(METER, "bond0", "auto")
    assert guest.call(xdpp.status, "bond0") is None


def test_big_tcp_is_refused_for_any_policy(guest):
    """Some kernels give such a packet a jumbo option, and others only a length of zero."""

    def merges_past_64_kb():
        wire.send(*(segment(6, ACK, 8000 * n, 1, bytes(8000)) for n in range(40)))
        counts = guest.counts("bond0")
        return counts["malformed"] + counts["no-length"]

    guest.ip(*BOND, "link set eth0 gro_max_size 185000")
    guest.connect("bond0", "eth0", 9000)
    wire = Wire(guest, "eth0")
    with pytest.raises(xdpp.XdppError, match="BIG TCP as malformed"):
        guest.apply(BLOCK, "bond0", "generic")
    policy = "rule no-length: drop if length == 65575"
    guest.apply(policy, "bond0", "generic", allow_approximate=True)
    wait_until(merges_past_64_kb, 30)


def test_the_fallback_needs_the_bridge_that_a_vlan_device_is_in(guest):
    def send():
        wire.send(tagged(BAD), tagged(LAST))
        guest.call("watched", LAST)

    guest.ip(f"link set eth0 address {HOST_MAC} up", vlan_on("eth0"), "link set vlan7 up")
    guest.apply(BLOCK, "eth0", "iptables")
    guest.ip("link add br7 type bridge", "link set vlan7 master br7")
    guest.connect("br7", "eth0")
    guest.call("watch", "br7")
    wire = Wire(guest, "eth0")
    send()
    assert guest.counts("eth0")["block"] == 0
    with pytest.raises(xdpp.XdppError, match="`--dev eth0 --dev br7`"):
        guest.apply(BLOCK, "eth0", "iptables")
    guest.apply(BLOCK, ["eth0", "br7"], "iptables")
    send()
    wait_until(lambda: guest.counts("eth0")["block"] == 1)


def boot_to_an_empty_bond(guest, policy):
    """The early unit runs as soon as the bond exists."""
    guest.ip(*BOND)
    guest.apply(policy, "bond0")
    guest.call("lose_pins")
    guest.ip("link delete bond0", "link add bond0 type bond mode active-backup")
    code, said = guest.call("command", "restore", "--dev", "bond0")
    assert (code, guest.call(xdpp.status, "bond0").mode) == (0, "generic")
    return said


def test_a_restore_keeps_no_member_from_joining_a_bond(guest):
    boot_to_an_empty_bond(guest, BLOCK)
    guest.ip("link set eth3 master bond0")  # it has no XDP
    assert guest.call("command", "restore")[0] == 0
    assert guest.call(xdpp.status, "bond0").mode == "generic"


def test_the_late_restore_gives_a_bond_its_mode_and_its_mac(guest):
    guest.call("sysctl", {"ipv4/tcp_syncookies": 2})
    guest.call("listen", 80)
    assert "bond0 has no members yet" in boot_to_an_empty_bond(guest, COOKIES)
    guest.ip(*BOND[1:])
    guest.connect("bond0", "eth0")
    assert guest.call("command", "restore") == (0, "")
    wire = Wire(guest, "eth0")
    wire.send(segment(4, SYN, 100))
    wire.receive(syn_ack_in)
    status = guest.call(xdpp.status, "bond0")
    assert (status.mode, status.syncookies.sent) == ("native", {80: 1})
