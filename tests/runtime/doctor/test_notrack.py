"""`notrack` behind a firewall that needs conntrack: the finding, and the SSH check."""

import re
import socket

import pytest

import xdpp
from tests.support.doctoring import (
    ESTABLISHED,
    GUEST4,
    add_guest,
    install,
    iptables,
    levels,
    mend,
    nft,
    problems,
    talks,
)
from tests.support.network import CLIENTS4, CLIENTS6, HOST4, HOST6

pytestmark = pytest.mark.kernel

SSH = "notrack if tcp and dport == 22"
OVER_SSH = f"{CLIENTS4[0]} 50000 {HOST4} 22"
NEW = "-A INPUT -p tcp --dport 22 -m conntrack --ctstate NEW -j ACCEPT"
ANY = "-A INPUT -p tcp --dport 22 -j ACCEPT"
ADMINS = f"ipset create admins hash:ip; ipset add admins {CLIENTS4[0]}; "
LISTED = "-m set --match-set admins src"


def closed(*rules, **options):
    return iptables(ESTABLISHED, *rules, "-P INPUT DROP", **options)


def zones(accepting):
    """Laid out as firewalld does it."""
    return nft(
        "ct state { established, related } accept; ct status dnat accept; iifname lo accept; "
        "ct state invalid drop; jump zones; meta nfproto ipv4 reject",
        "type filter hook input priority 10",
        f"chain public {{ {accepting}; }}\n chain zones {{ iifname eth0 goto public; }}",
    )


def user_chains(*more):
    """Laid out as ufw does it, with a limit on new connections."""
    recent = "-A user -p tcp --dport 22 -m conntrack --ctstate NEW -m recent"
    return closed(
        *("-N user", "-N limited", "-A limited -j REJECT"),
        "-A INPUT -m conntrack --ctstate INVALID -j DROP",
        "-A INPUT -j user",
        f"{recent} --set",
        f"{recent} --update --seconds 30 --hitcount 6 -j limited",
        ANY.replace("INPUT", "user"),
        *more,
    )


BREAKING = {
    "nft-variant": closed(NEW),
    "legacy": closed(NEW, tool="iptables-legacy"),
    "nftables": nft(
        "policy drop; ct state established accept; meta nfproto ipv6 accept; "
        "tcp dport 22 ct state new accept"
    ),
    "zones": zones("tcp dport 22 ct state new accept"),
    "no-way-out": user_chains(ESTABLISHED.replace("INPUT", "OUTPUT"), "-P OUTPUT DROP"),
}
HARMLESS = {
    "none": "true",
    "stateless": closed(ANY),
    "untracked-too": closed(NEW.replace("NEW", "NEW,UNTRACKED")),
    "zones": zones("tcp dport 22 accept"),
    "zones-untracked": zones("tcp dport 22 ct state { new, untracked } accept"),
    "user-chains": user_chains(),
    "listed": ADMINS + closed(f"{ANY} {LISTED}"),
}


def listen(net, port=22, address=HOST4, kind=socket.SOCK_STREAM):
    made = net.host.socket(address, kind, port)
    if kind == socket.SOCK_STREAM:
        made.listen()
    return made


def found(net, policy=SSH, mode="iptables", *where):
    with listen(net, *where):
        return problems(net, policy, mode)


def logs_in(net, **options):
    return talks((net.client, CLIENTS4[0]), (net.host, HOST4, 22), **options)


def is_refused(net, monkeypatch, policy=SSH, connection=OVER_SSH):
    monkeypatch.setenv("SSH_CONNECTION", connection)
    refusal = None
    try:
        net.apply(policy, mode="iptables")
    except xdpp.XdppError as failure:
        refusal = failure
    if refusal:
        assert "`notrack` keeps it out of conntrack" in refusal.message
    return refusal


@pytest.fixture(autouse=True)
def no_lingering(net):
    """So that a port can be bound again at once."""
    net.host.sysctl("net.ipv4.tcp_max_tw_buckets", 0)


@pytest.mark.parametrize(
    ("case", "mode"),
    [*((case, "iptables") for case in BREAKING), ("legacy", "native"), ("zones", "generic")],
)
def test_a_firewall_that_is_flagged_locks_ssh_out_and_the_fix_mends_it(
    net, monkeypatch, case, mode
):
    net.host.run("sh", "-ec", BREAKING[case])
    finding = found(net, SSH, mode)["notrack"]
    assert (finding.level, "tcp port 22" in finding.message) == ("warning", True)
    assert "this SSH connection" in is_refused(net, monkeypatch).message
    assert (net.status(), logs_in(net)) == (None, True)
    assert install(net, SSH, mode) == mode
    assert not logs_in(net, expected=False)
    mend(net, finding)
    assert (found(net, SSH, mode), is_refused(net, monkeypatch)) == ({}, None)
    assert logs_in(net)


def test_a_rule_for_others_that_cannot_be_judged_hides_no_later_one(net, monkeypatch):
    others = "-A INPUT -m set --match-set others src -j ACCEPT"
    sets = f"{ADMINS}ipset create others hash:ip; "
    net.host.run("sh", "-ec", sets + closed(others, f"{NEW} {LISTED}"))
    assert "tcp port 22" in found(net)["notrack"].message
    assert is_refused(net, monkeypatch)
    assert logs_in(net)
    install(net, SSH, "iptables")
    assert not logs_in(net, expected=False)


@pytest.mark.parametrize("case", HARMLESS)
def test_a_firewall_that_is_cleared_lets_untracked_ssh_in(net, monkeypatch, case):
    net.host.run("sh", "-ec", HARMLESS[case])
    assert (found(net), is_refused(net, monkeypatch)) == ({}, None)
    assert logs_in(net)


@pytest.mark.parametrize("only", [f"-s {CLIENTS4[0]}", LISTED])
def test_a_port_that_is_open_to_some_is_not_opened_to_all(net, monkeypatch, only):
    net.host.run("sh", "-ec", ADMINS + closed(f"{NEW} {only}"))
    assert "`ip" not in found(net)["notrack"].fix
    refusal = is_refused(net, monkeypatch)
    assert install(net, SSH, "iptables")
    assert not logs_in(net, expected=False)
    net.host.run("sh", "-ec", re.search("`(iptables[^`]*)`", refusal.hint)[1])
    assert (is_refused(net, monkeypatch), logs_in(net)) == (None, True)
    assert not talks((net.client, CLIENTS4[1]), (net.host, HOST4, 22), expected=False)


def test_force_and_confirm_override_the_refusal_in_ipv6_too(net, monkeypatch):
    net.host.run("sh", "-ec", closed(NEW, "-A INPUT -p icmpv6 -j ACCEPT", tool="ip6tables-nft"))
    ends = (net.client, CLIENTS6[0]), (net.host, HOST6, 22)
    assert talks(*ends)
    assert "ip6tables" in found(net, SSH, "iptables", 22, HOST6)["notrack"].fix
    assert is_refused(net, monkeypatch, connection=f"{CLIENTS6[0]} 50000 {HOST6} 22")
    for override in ({"confirm_within": 60}, {"force": True}):
        net.apply(SSH, mode="iptables", **override)
        assert not talks(*ends, expected=False)


@pytest.mark.parametrize(
    "policy",
    [
        "notrack if tcp and dport == 80",
        f"{SSH} and src == {CLIENTS4[1]}",
        "notrack if udp and dport == 22",
    ],
)
def test_notrack_for_other_traffic_spares_ssh(net, monkeypatch, policy):
    net.host.run("sh", "-ec", closed(NEW))
    assert ("notrack" in found(net, policy)) == ("src" in policy)
    assert (is_refused(net, monkeypatch, policy), logs_in(net)) == (None, True)


@pytest.mark.parametrize("untracked", [22, 2222])
@pytest.mark.parametrize(
    "firewall",
    [
        iptables("-t nat -A PREROUTING -p tcp --dport 2222 -j REDIRECT --to-ports 22"),
        nft(f"tcp dport 2222 dnat ip to {HOST4}:22", "type nat hook prerouting priority -100"),
    ],
    ids=["iptables", "nft"],
)
def test_nat_needs_both_of_its_ports_tracked(net, monkeypatch, firewall, untracked):
    policy = f"notrack if tcp and dport == {untracked}"
    net.host.run("sh", "-ec", firewall)
    assert logs_in(net, to=(HOST4, 2222))
    assert "translates only tracked" in found(net, policy)["notrack"].message
    assert "by way of port 2222" in is_refused(net, monkeypatch, policy).message
    assert found(net, "notrack if tcp and dport == 80") == {}
    assert install(net, policy, "iptables")
    assert not logs_in(net, to=(HOST4, 2222), expected=False)


DATAGRAMS = {"kind": socket.SOCK_DGRAM}


def test_a_udp_service_and_the_answers_to_this_host(net):
    net.host.run("sh", "-ec", closed("-A INPUT -p udp --dport 53 -m state --state NEW -j ACCEPT"))
    served = (net.client, CLIENTS4[0]), (net.host, HOST4, 53)
    asked = (net.host, HOST4), (net.client, CLIENTS4[0], 53)
    for end, broken, spared, said in (
        ("sport", asked, served, "this host itself"),
        ("dport", served, asked, "udp port 53"),
    ):
        policy = f"notrack if udp and {end} == 53"
        finding = found(net, policy, "iptables", 53, HOST4, socket.SOCK_DGRAM)["notrack"]
        assert (said in finding.message, install(net, policy, "iptables")) == (True, "iptables")
        assert talks(*spared, **DATAGRAMS)
        assert not talks(*broken, expected=False, **DATAGRAMS)
    mend(net, finding)
    assert talks(*served, **DATAGRAMS)


@pytest.mark.parametrize(
    ("firewall", "policy", "is_outward"),
    [
        (iptables("-t nat -A POSTROUTING -o eth0 -j MASQUERADE"), "notrack if sport == 80", True),
        (iptables("-A FORWARD -m state --state INVALID -j DROP"), "notrack if dport == 80", False),
        (
            nft(
                "policy drop; ct state established accept; iifname inner accept",
                "type filter hook forward priority 0",
            ),
            *("notrack if sport == 80", True),
        ),
    ],
    ids=["masqueraded", "invalid", "stateful"],
)
def test_forwarded_traffic(net, firewall, policy, is_outward):
    inner, outer = (add_guest(net), GUEST4), (net.client, CLIENTS4[0])
    ends = (inner, (*outer, 80)) if is_outward else (outer, (*inner, 80))
    assert (levels(net, policy, "iptables"), install(net, policy, "iptables")) == ({}, "iptables")
    assert talks(*ends)
    net.host.run("sh", "-ec", firewall)
    assert "192.0.2.0/24 on inner" in problems(net, policy, "iptables")["notrack"].message
    assert not talks(*ends, expected=False)
    net.host.xdpp("detach", "--dev", "eth0")
    assert talks(*ends)
