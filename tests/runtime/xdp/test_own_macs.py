"""Cookies go out for every MAC that leads to this host, and for no other."""

import pytest

from tests.runtime.xdp.test_cookies import ALWAYS, ANSWERED, listen, live_on, syn_with, transfer
from tests.support.network import CLIENTS4

pytestmark = pytest.mark.kernel

MACS = [f"02:00:00:00:01:{number:02x}" for number in range(40)]


@pytest.fixture
def listener(net):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    return listen(net, "0.0.0.0")


def add_macvlans(net, macs):
    net.host.ip(*(f"link add m{mac[-2:]} up link eth0 address {mac} type macvlan" for mac in macs))


def answered(instance):
    frames = {mac: bytes.fromhex(mac.replace(":", "")) + syn_with(b"")[6:] for mac in MACS}
    return [mac for mac, frame in frames.items() if instance.program.run(frame).action == ANSWERED]


def test_every_macvlan_gets_cookies_unless_it_is_a_containers(net, listener):
    add_macvlans(net, MACS[:31])
    net.host.ip(f"link set m1e netns {net.client.namespace.path}")
    net.apply(ALWAYS)
    with live_on(net) as instance:
        assert answered(instance) == MACS[:30]
    net.host.ip("address add 203.0.113.9/32 dev m1d")
    net.client.ip(f"neighbour replace 203.0.113.9 lladdr {MACS[29]} dev eth0")
    transfer(net, listener, CLIENTS4[0], "203.0.113.9")
    assert net.status().syncookies.sent == {80: 31}


def test_a_mac_that_is_set_later_is_noticed_and_restore_takes_it_up(net, listener):
    net.host.ip(f"link add br0 address {MACS[0]} type bridge", "link set eth0 master br0")
    net.apply(ALWAYS)
    with live_on(net) as instance:
        assert (instance.has_stale_cookies(), answered(instance)) == (False, MACS[:1])
    net.host.ip(f"link set br0 address {MACS[1]}")
    doctor = net.host.xdpp("doctor", "--dev", "eth0", check=False)
    assert (doctor.returncode, "SYN cookies use the old one" in doctor.stdout) == (1, True)
    net.host.xdpp("restore")
    with live_on(net) as instance:
        assert (instance.has_stale_cookies(), answered(instance)) == (False, MACS[1:2])
    assert net.status().syncookies.sent == {80: 2}


@pytest.mark.parametrize(("policy", "is_stale"), [(ALWAYS, True), ("default pass", False)])
def test_only_cookies_depend_on_the_mtu(net, policy, is_stale):
    net.apply(policy)
    net.host.ip("link set eth0 mtu 1400")
    assert ("on already" not in net.host.xdpp("restore").stdout) == is_stale


@pytest.mark.slow
@pytest.mark.parametrize("sets", [8, 128])
def test_cookies_load_beside_as_many_maps_as_a_policy_can_have(net, listener, sets):
    """A program may name 64. Up to eight sets, it names each one's; past that, maps of maps."""
    ban = "dynamic set s{0} size 4\nrule r{0}: ban s{0} for 1s if dport == 1{0:03} or src in s{0}\n"
    table = ", ".join(f"198.19.0.{3 * n}" for n in range(20))
    bans = "".join(map(ban.format, range(sets)))
    net.apply(f"{bans}rule listed: drop if src in {{ {table} }}\n{ALWAYS}")
    with live_on(net) as instance:
        assert instance.program.run(syn_with(b"")).action == ANSWERED
