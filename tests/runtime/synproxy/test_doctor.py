"""What `apply` refuses. Each cause is shown to be real, and each fix to mend it."""

import socket

import pytest

import xdpp
from tests.runtime.replies.test_lifecycle import apply
from tests.support.doctoring import install, iptables, mend, nft, problems, talks
from tests.support.gateway import FAR, HOST, NATED, ROUTED, Gateway
from tests.support.network import CLIENTS4

pytestmark = pytest.mark.kernel

ROUTED_WEB = f"rule web: synproxy if tcp and dst == {ROUTED[4]} and dport == 80"
PUBLISHED = "rule web: synproxy if tcp and dport == 8080 and dst == 203.0.113.1"
LOOSE = "sysctl -w net.netfilter.nf_conntrack_tcp_loose=1"
INVALID = "-m conntrack --ctstate INVALID -j DROP"


def is_served(gateway, text, expected):
    server, to = (
        ((gateway.nated, NATED[4], 80), (HOST[4], 8080))
        if text == PUBLISHED
        else ((gateway.routed, ROUTED[4], 80), None)
    )
    return talks((gateway.far, FAR[4]), server, to=to, expected=expected)


@pytest.mark.parametrize(
    ("setup", "text", "cause"),
    [
        (LOOSE, ROUTED_WEB, "nf_conntrack_tcp_loose"),
        ("sysctl -w net.ipv4.ip_forward=0", ROUTED_WEB, "ip_forward is 0"),
        (iptables(f"-t mangle -A PREROUTING {INVALID}"), ROUTED_WEB, "which is INVALID"),
        (
            nft("ct state invalid drop", "type filter hook forward priority -160"),
            ROUTED_WEB,
            "which is INVALID",
        ),
        (iptables("-t raw -A PREROUTING -p tcp -j CT --notrack"), ROUTED_WEB, "out of conntrack"),
        (iptables("-P OUTPUT DROP"), ROUTED_WEB, "the proxy's own handshake"),
        (iptables(f"-A OUTPUT -d {NATED[4]} -j REJECT"), PUBLISHED, "the proxy's own handshake"),
        (iptables("-t nat -F OUTPUT"), PUBLISHED, "does not translate the proxy's own SYN"),
        ("true", f"{ROUTED_WEB}\nnotrack if dport == 80", "`notrack` keeps it out"),
        (
            "true",
            f"rule acks: drop if tcp and not syn and not established\n{ROUTED_WEB}",
            "rule acks drops the ACK",
        ),
    ],
)
def test_what_would_break_it_is_refused(gateway, setup, text, cause):
    net = gateway.net
    gateway.publish(8080)
    net.host.run("sh", "-c", setup)
    with pytest.raises(xdpp.XdppError, match=cause):
        apply(net, text)
    assert net.status() is None
    finding = problems(net, text)["synproxy"]
    assert install(net, text) == "native"
    assert not is_served(gateway, text, False)
    if finding.fix.startswith("`"):
        mend(net, finding)
        assert (problems(net, text), is_served(gateway, text, True)) == ({}, True)


@pytest.mark.parametrize("text", [ROUTED_WEB, PUBLISHED], ids=["routed", "published"])
def test_a_port_that_the_firewall_closes_is_not_opened(gateway, text):
    net = gateway.net
    gateway.publish(8080)
    accepting = "-A FORWARD -m conntrack --ctstate ESTABLISHED -j ACCEPT"
    net.host.run(
        "sh", "-c", iptables(accepting, f"-A FORWARD -s {CLIENTS4[0]} -j ACCEPT", "-P FORWARD DROP")
    )
    assert not is_served(gateway, text, False)
    with pytest.raises(xdpp.XdppError, match="`iptables-nft -P FORWARD DROP` keeps its client out"):
        apply(net, text)
    assert problems(net, f"{text} and src == {CLIENTS4[0]}") == {}
    install(net, text)
    assert is_served(gateway, text, True)


@pytest.mark.parametrize(
    ("setup", "text"),
    [
        ("route replace 198.51.100.0/24 via 192.0.2.34", ROUTED_WEB),
        ("link set lo up", "rule web: synproxy if tcp and dst == 203.0.113.9"),
    ],
    ids=["back-by-another", "one-armed"],
)
def test_an_asymmetric_route_is_refused(gateway, setup, text):
    gateway.host.ip(setup)
    with pytest.raises(xdpp.XdppError, match="the route is asymmetric"):
        apply(gateway.net, text)


def test_a_server_that_answers_past_this_host_is_found_from_conntrack(gateway):
    gateway.routed.ip(f"route add blackhole {FAR[4]}")
    assert not is_served(gateway, ROUTED_WEB, False)
    assert "or the route is asymmetric" in problems(gateway.net, ROUTED_WEB)["synproxy"].message


@pytest.mark.parametrize(
    "above", ["src in 198.51.100.0/24", "src not in 198.18.0.0/15", "src not in { 198.18.0.1 }"]
)
def test_a_rule_above_that_drops_strangers_hides_no_fault(gateway, above):
    gateway.host.run("sh", "-c", iptables("-P FORWARD DROP"))
    with pytest.raises(xdpp.XdppError, match="keeps its client out"):
        apply(gateway.net, f"rule list: drop if {above}\n{ROUTED_WEB}")


def test_it_says_when_no_sample_reaches_the_rule(gateway):
    with pytest.warns(xdpp.XdppWarning, match="no sample SYN reaches it"):
        apply(gateway.net, f"dynamic set ok\nrule others: drop if src not in ok\n{ROUTED_WEB}")


def test_a_server_on_this_host_needs_the_loopback(gateway):
    gateway.host.socket(HOST[4], socket.SOCK_STREAM, 22).listen()
    gateway.host.ip("link set lo down")
    with pytest.raises(xdpp.XdppError, match="over lo, which is down"):
        apply(gateway.net, f"rule ssh: synproxy if tcp and dst == {HOST[4]} and dport == 22")


def test_a_rule_with_no_server_gets_a_warning(gateway):
    assert "matches no server" in problems(gateway.net, PUBLISHED)["synproxy"].message


def test_connections_that_conntrack_never_saw_are_named_first(net, monkeypatch):
    Gateway(net, has_nat=False)
    net.host.sysctl("net.netfilter.nf_conntrack_tcp_loose", 0)
    net.host.socket(HOST[4], socket.SOCK_STREAM, 22).listen()
    monkeypatch.setenv("SSH_CONNECTION", f"{FAR[4]} 50000 {HOST[4]} 22")
    with pytest.raises(
        xdpp.XdppError, match=r"(?s)this SSH connection.*conntrack does not know it"
    ):
        apply(net, "rule all: synproxy if tcp")
    with pytest.warns(xdpp.XdppWarning, match="are open now, since conntrack is not running"):
        apply(net, f"rule admins: pass if src == {FAR[4]}\nrule all: synproxy if tcp")
