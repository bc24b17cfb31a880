"""`synproxy` before a routed server, a published one and the host's own."""

import json
import os
import re
import socket
import struct
import sys
from itertools import product
from random import Random

import pytest

from tests.runtime.replies.test_lifecycle import apply
from tests.support.doctoring import problems
from tests.support.gateway import ACK, FAR, FIN, FORGED, HOST, ROUTED, RST, SYN, segment
from tests.support.network import endpoint, wait_until
from xdpp.runtime.linux import conntrack

pytestmark = pytest.mark.kernel

ON_ROUTED, ON_HOST = (f"dst in {{ {each[4]}, {each[6]} }}" for each in (ROUTED, HOST))
WEB = f"{ON_ROUTED} and dport == 80 or {ON_HOST} and dport in {{ 80, 8080 }}"
RULE = f"rule web: synproxy mss 1200 wscale 9 if tcp and ({WEB})"
POLICY = f"rule errors: pass if icmp or icmp6\n{RULE}\ndefault drop"
FIREWALL = """*filter
:INPUT DROP
:FORWARD DROP
-A INPUT -m conntrack --ctstate ESTABLISHED,RELATED -j ACCEPT
-A INPUT -p ipv6-icmp -j ACCEPT
-A FORWARD -m conntrack --ctstate INVALID -j DROP
-A FORWARD -m conntrack --ctstate ESTABLISHED,RELATED -j ACCEPT
-A FORWARD -p tcp --dport 80 --syn -j ACCEPT
COMMIT
"""
every_mode = pytest.mark.parametrize("mode", ["native", "generic", "iptables"])


def connect(gateway, server, to, port=80):
    with server.namespace.entered():
        listener = socket.create_server(("::", 80), family=socket.AF_INET6, dualstack_ipv6=True)
    with listener:
        listener.settimeout(10)
        near = gateway.far.socket(FAR[6 if ":" in to else 4], socket.SOCK_STREAM)
        near.connect((to, port))
        far = gateway.net.enter_context(listener.accept()[0])
    far.settimeout(10)
    return near, far


def goes_on(near, far):
    near.sendall(b"?" * 5000)
    far.sendall(far.makefile("rb").read(5000))
    return near.makefile("rb").read(5000) == b"?" * 5000


def negotiated(end):
    """Timestamps, SACK and scaling as bits; the peer's scale; its own; and its MSS."""
    options, scales, mss = struct.unpack_from(
        "5xBB9xI", end.getsockopt(socket.SOL_TCP, socket.TCP_INFO, 20)
    )
    return options & 7, scales & 15, scales >> 4, mss


@every_mode
def test_each_kind_of_server_gets_its_connection_with_every_option(gateway, mode, variant):
    gateway.publish(8080)
    apply(gateway.net, POLICY, mode=mode, allow_approximate=True)
    servers = (gateway.routed, ROUTED, 80), (gateway.nated, HOST, 8080), (gateway.host, HOST, 80)
    for (server, address, port), version in product(servers, (4, 6)):
        near, far = connect(gateway, server, address[version], port)
        client, served = negotiated(near), negotiated(far)
        assert (client[:2], client[3], served[:2]) == ((7, 9), 1200 - 12, (7, client[2]))
        assert FAR[version] in far.getpeername()[0]
        assert goes_on(near, far)
        assert server.run("nstat", "-asz", "TcpExtTCPSynRetrans").stdout.split()[2] == "0"
    counts = gateway.net.status().synproxy
    assert (counts.answered, counts.completed, counts.refused) == (6, 6, 0)


@every_mode
def test_curl_fetches_during_floods_that_reach_neither_a_server_nor_conntrack(gateway, mode):
    net, content, random = gateway.net, os.urandom(300_000), Random(0)
    gateway.publish(8080)
    for tool in ("iptables-restore", "ip6tables-restore"):
        net.host.run(tool, input=FIREWALL)
    for machine in (gateway.routed, gateway.nated):
        gateway.start_nginx(machine, content)
        for tool, forged in (("iptables", "198.18.0.0/15"), ("ip6tables", "2001:db8:f::/48")):
            machine.run(tool, "-A", "INPUT", "-s", forged)
    assert set(problems(net, POLICY, mode)) <= {"merging"}
    apply(net, POLICY, mode=mode, allow_approximate=True)
    ends = [
        (n, (address[n], port)) for n in (4, 6) for address, port in ((ROUTED, 80), (HOST, 8080))
    ]
    kinds = SYN, SYN, ACK, ACK, RST, FIN | ACK, SYN | ACK, 0
    frames = [
        segment(
            (FORGED[n] + number, 1024 + number), to, flags, *(random.getrandbits(32) for _ in "12")
        )
        for number, (n, to), flags in product(range(300), ends, kinds)
    ]
    flood = gateway.flood(frames, 3 * 10**6)
    wait_until(lambda: net.packets("web") > 2 * len(frames), 60)
    for _, to in ends:
        url = f"http://{endpoint(*to)}/file"
        assert (
            gateway.far.run("curl", "-sSfm60", "--noproxy", "*", url, text=False).stdout == content
        )
    assert flood.poll() is None
    flood.kill()
    counts = net.status().synproxy
    assert min(counts.answered, counts.refused) > len(frames) // 4
    with net.host.namespace.entered():
        assert conntrack.count() <= len(ends) <= counts.completed < 20
    for machine, tool in product(
        (gateway.routed, gateway.nated), ("iptables-save", "ip6tables-save")
    ):
        assert "[0:0] -A INPUT -s" in machine.run(tool, "-c").stdout


@every_mode
def test_connections_outlast_the_first_apply_and_the_next(gateway, mode):
    gateway.publish(8080)
    connections = [connect(gateway, gateway.routed, ROUTED[n]) for n in (4, 6)]
    connections.append(connect(gateway, gateway.nated, HOST[4], 8080))
    for text in (POLICY, f"rule other: drop if udp\n{POLICY}"):
        apply(gateway.net, text, mode=mode, allow_approximate=True)
        connections.append(connect(gateway, gateway.routed, ROUTED[4]))
        assert all(goes_on(*each) for each in connections)
    if mode != "iptables":
        assert gateway.net.status().synproxy.completed == 2


def test_no_handshake_is_reset_while_the_rules_change(gateway):
    script = f"""
import socket, sys
while True:
    with socket.create_connection(("{ROUTED[4]}", 80), 5) as end:
        end.sendall(b"GET /file HTTP/1.0\\r\\n\\r\\n")
        assert end.makefile("rb").read().endswith(b"hello")
"""
    gateway.start_nginx(gateway.routed, b"hello")
    client = gateway.far.start(sys.executable, "-c", script)
    for text in (POLICY, f"rule other: drop if udp\n{POLICY}"):
        apply(gateway.net, text)
        done = gateway.net.status().synproxy.completed
        wait_until(
            lambda done=done: client.poll() or gateway.net.status().synproxy.completed > done + 20
        )
    assert client.poll() is None


def test_a_server_that_probes_gets_through_a_narrower_path(gateway):
    """Netfilter garbles the ICMP errors of a proxied connection, so the docs ask for this."""
    gateway.router.ip(f"route replace {FAR[6]} dev far mtu lock 1300")
    gateway.routed.sysctl("net.ipv4.tcp_mtu_probing", 1)
    gateway.routed.sysctl("net.ipv4.tcp_retries1", 1)  # only to make it quick
    apply(gateway.net, POLICY)
    assert goes_on(*connect(gateway, gateway.routed, ROUTED[6]))


def rules(net):
    return "".join(
        net.host.run(f"ip{n}tables-{v}-save").stdout for n in ("", "6") for v in ("nft", "legacy")
    )


@pytest.mark.slow
@every_mode
def test_the_rules_follow_the_policy(gateway, mode, variant):
    def is_proxied():
        return negotiated(connect(gateway, gateway.routed, ROUTED[4])[0])[3] == 1200 - 12

    net = gateway.net
    apply(net, "default pass", mode=mode)
    apply(net, POLICY, mode=mode, confirm_within=3, allow_approximate=True)
    assert is_proxied()
    wait_until(lambda: net.status().synproxy is None)
    assert not is_proxied()
    apply(net, POLICY, mode=mode, confirm_within=60, allow_approximate=True)
    net.host.xdpp("confirm")
    assert (is_proxied(), "gate" in rules(net)) == (True, False)
    for tools in (["iptables"], ["iptables", "ip6tables"]):
        for tool in tools:
            net.host.run(f"{tool}-{variant}", "-t", "mangle", "-F")
        assert "xdpp restore" in net.host.xdpp("doctor", "--dev", "eth0", check=False).stdout
        net.host.xdpp("restore")
        assert is_proxied()
    net.host.sysctl("net.netfilter.nf_conntrack_tcp_loose", 1)  # as after a boot
    assert "is set back to 0" in net.host.xdpp("restore").stderr
    assert is_proxied()
    assert "may stall" in net.host.xdpp("rollback").stderr
    assert (is_proxied(), "SYNPROXY" in rules(net)) == (False, False)
    net.host.xdpp("rollback")
    net.host.xdpp("detach", "--dev", "eth0")
    assert ("xdpp" in rules(net), net.host.run("ipset", "list", "-name").stdout) == (False, "")


def test_a_rule_may_take_only_syns_and_an_earlier_pass_spares_its_clients(gateway):
    text = (
        f"rule known: pass if src == {FAR[6]}\nrule web: synproxy mss 1200 if syn and dport == 80"
    )
    apply(gateway.net, text)
    proxied, spared = (connect(gateway, gateway.routed, ROUTED[n]) for n in (4, 6))
    assert (goes_on(*proxied), goes_on(*spared)) == (True, True)
    assert gateway.net.status().synproxy.answered == 1


def test_status_top_and_metrics_show_the_handshakes(gateway):
    net = gateway.net
    apply(net, POLICY)
    net.inject(
        *(segment((FORGED[4] + 1, 9), (ROUTED[4], 80), each) for each in (SYN, SYN, ACK, ACK, RST))
    )
    connect(gateway, gateway.routed, ROUTED[4])
    shown = json.loads(net.host.xdpp("status", "--dev", "eth0", "--format", "json").stdout)
    assert shown["synproxy"] == {"answered": 3, "completed": 1, "refused": 3}
    for command in (["status"], ["top", "--once"]):
        assert re.search(r"refused\n.* 3 +1 +3\n", net.host.xdpp(*command, "--dev", "eth0").stdout)
    assert (
        'xdpp_synproxy_refused_total{interface="eth0"} 3'
        in net.host.xdpp("metrics", "--dev", "eth0").stdout
    )
