"""`doctor` on a host that routes, NATs or bridges for others: `established` and `syncookie`."""

import re
import socket

import pytest

from tests.support.doctoring import (
    GUEST4,
    GUEST6,
    add_guest,
    install,
    iptables,
    levels,
    nft,
    problems,
    serve,
    suggested,
    talks,
)
from tests.support.network import CLIENTS4, CLIENTS6, HOST4, Machine

pytestmark = pytest.mark.kernel

CLOSED = "rule open: pass if established\ndefault drop"
NO_ACK_FLOOD = "rule acks: drop if tcp and not syn and not established"
COOKIES = "rule web: syncookie always if tcp and dport == 80"
MASQUERADE = "-t nat -A POSTROUTING -s 192.0.2.0/24 ! -o inner -j MASQUERADE"
PUBLISH = (
    f"-t nat -A PREROUTING -m addrtype --dst-type LOCAL -p tcp --dport 80 -j DNAT --to {GUEST4}:81"
)
SOURCE_NAT = "type nat hook postrouting priority 100"
DESTINATION_NAT = "type nat hook prerouting priority -100"
OUTWARD = {
    "routed": "true",
    "masqueraded": iptables(MASQUERADE),
    "legacy": iptables(
        f"-t nat -A POSTROUTING -o eth0 -j SNAT --to {HOST4}", tool="iptables-legacy"
    ),
    "nft": nft("ip saddr 192.0.2.0/24 oifname eth0 masquerade", SOURCE_NAT),
    "containers": iptables(
        MASQUERADE,
        "-A FORWARD -o inner -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT",
        "-A FORWARD -i inner ! -o inner -j ACCEPT",
        "-P FORWARD DROP",
    ),
}
PUBLISHED = {
    "iptables": iptables(PUBLISH),
    "nft": nft(f"tcp dport {{ 80, 90 }} dnat ip to {GUEST4}:81", DESTINATION_NAT),
    "nft-map": nft(f"dnat ip to tcp dport map {{ 80 : {GUEST4} . 81 }}", DESTINATION_NAT),
}


def cut_off_and_mended(net, policy, mode, asker, server, dev="eth0", **options):
    assert talks(asker, server, **options)
    finding = problems(net, policy, mode, dev)["established"]
    assert (finding.level, install(net, policy, mode, dev)) == ("warning", mode)
    assert not talks(asker, server, expected=False, **options)
    mended = f"{suggested(finding)}\n{policy}"
    assert (problems(net, mended, mode, dev), install(net, mended, mode, dev)) == ({}, mode)
    assert talks(asker, server, **options)
    return finding.message


@pytest.mark.parametrize(
    ("case", "mode"), [*((case, "native") for case in OUTWARD), ("masqueraded", "iptables")]
)
def test_established_cuts_off_the_replies_to_guests(net, case, mode):
    guest = add_guest(net)
    net.host.run("sh", "-ec", OUTWARD[case])
    said = cut_off_and_mended(net, CLOSED, mode, (guest, GUEST4), (net.client, CLIENTS4[0], 443))
    assert "192.0.2.0/24 on inner" in said
    assert ("NATed" in said) == (case != "routed")
    assert talks((guest, GUEST4), (net.client, CLIENTS4[0], 53), kind=socket.SOCK_DGRAM)


def test_the_rule_against_ack_floods_cuts_off_a_routed_server_in_ipv6(net):
    guest = add_guest(net)
    net.host.sysctl("net.ipv4.ip_forward", 0)
    net.host.sysctl("net.ipv6.conf.all.forwarding", 1)
    net.host.run("ip6tables-nft", "-A", "FORWARD", "-i", "inner", "-p", "udp", "-j", "DROP")
    ends = (net.client, CLIENTS6[0]), (guest, GUEST6, 80)
    assert "rule acks" in cut_off_and_mended(net, NO_ACK_FLOOD, "generic", *ends)


@pytest.mark.parametrize("case", PUBLISHED)
def test_established_cuts_off_a_published_port(net, case):
    guest = add_guest(net)
    net.host.run("sh", "-ec", f"{PUBLISHED[case]}; {iptables(MASQUERADE)}")
    policy = f"rule web: pass if syn and dport == 80\nrule nat: pass if dport >= 1024\n{CLOSED}"
    ends = (net.client, CLIENTS4[0]), (guest, GUEST4, 81)
    assert "port 80" in cut_off_and_mended(net, policy, "native", *ends, to=(HOST4, 80))


@pytest.mark.parametrize(("mode", "dev"), [("native", "eth0"), ("iptables", "br0")])
def test_established_cuts_off_the_guests_of_a_bridge(net, mode, dev):
    guest = Machine(net)
    net.host.ip(
        "link add br0 up type bridge",
        f"link add inner up master br0 type veth peer name eth0 netns {guest.namespace.path}",
        "address flush dev eth0",
        "link set eth0 master br0",
        f"address add {HOST4}/24 dev br0",
    )
    guest.ip("link set eth0 up", "address add 203.0.113.9/24 dev eth0")
    ends = (guest, "203.0.113.9"), (net.client, "203.0.113.2", 443)
    net.host.sysctl("net.bridge.bridge-nf-call-iptables", 0)
    assert problems(net, CLOSED, "iptables", "br0") == {}
    assert install(net, CLOSED, "iptables", "br0")
    assert talks(*ends)
    net.host.xdpp("detach", "--dev", "br0")

    net.host.sysctl("net.bridge.bridge-nf-call-iptables", 1)
    assert "other ports of br0" in cut_off_and_mended(net, CLOSED, mode, *ends, dev)
    serve(net)
    assert ("listener" in problems(net, COOKIES, mode, dev)) == (mode == "native")


def test_established_is_no_finding_where_nothing_is_cut_off(net):
    def found(policy):
        return levels(net, policy, "iptables")

    net.host.sysctl("net.ipv4.ip_forward", 1)
    assert found(CLOSED) == {}
    guest = add_guest(net)
    assert found(CLOSED) == {"established": "warning"}
    bogons = "rule bogons: drop if src in { 198.51.100.64/26 }"
    assert found(f"{bogons}\n{CLOSED}") == {"established": "warning"}
    for policy in (
        f"rule guest: pass if dst == {GUEST4}\n{CLOSED}",
        f"rule acks: drop if dst == {HOST4} and tcp and not syn and not established",
        "dynamic set bans\nrule banned: drop if src in bans and not established",
    ):
        assert (found(policy), install(net, policy, "iptables")) == ({}, "iptables")
        assert talks((guest, GUEST4), (net.client, CLIENTS4[0], 443))
    net.host.run("iptables-nft", "-P", "FORWARD", "DROP")
    assert found(CLOSED) == {}
    net.host.run("iptables-nft", "-P", "FORWARD", "ACCEPT")
    net.host.sysctl("net.ipv4.ip_forward", 0)
    assert found(CLOSED) == {}


@pytest.mark.parametrize("case", PUBLISHED)
def test_cookies_for_a_published_port_do_nothing(net, case):
    guest = add_guest(net)
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    net.host.run("sh", "-ec", f"{PUBLISHED[case]}; {iptables(MASQUERADE)}")
    finding = problems(net, COOKIES)["listener"]
    assert re.search("no cookies for port 80: `.*` NATs it", finding.message)
    assert install(net, COOKIES)
    assert talks((net.client, CLIENTS4[0]), (guest, GUEST4, 81), to=(HOST4, 80))
    assert net.status().syncookies.sent == {}
    serve(net, "0.0.0.0")  # as Docker's proxy does
    assert levels(net, COOKIES, "iptables") == {"listener": "warning"}
    assert levels(net, COOKIES) == {"conntrack": "error"}


def test_cookies_for_a_routed_address_do_nothing(net):
    guest = add_guest(net)
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    named = f"{COOKIES} and dst == {GUEST4}"
    serve(net, HOST4)
    for policy in (named, COOKIES):
        finding = problems(net, policy)["listener"]
        assert "cannot protect 192.0.2.0/24 on inner" in finding.message
        assert install(net, policy)
        assert talks((net.client, CLIENTS4[0]), (guest, GUEST4, 80))
        assert net.status().syncookies.sent == {}
    narrowed = COOKIES + " " + re.search("`(and [^`]*)`", finding.fix)[1]
    assert problems(net, narrowed, "iptables") == {}
    net.host.run("sh", "-ec", iptables(MASQUERADE))
    assert problems(net, COOKIES) == {}
    assert f"cannot protect {GUEST4}" in problems(net, named)["listener"].message
