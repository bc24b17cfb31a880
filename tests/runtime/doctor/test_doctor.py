"""`xdpp doctor`: what it flags does fail, and what it clears does work."""

import json
import re
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from tests.support.doctoring import (
    ESTABLISHED,
    PLAIN,
    build_of,
    converses,
    examined,
    install,
    iptables,
    levels,
    mend,
    nft,
    problems,
    serve,
)
from tests.support.network import HOST4, HOST6
from xdpp.cli import cli
from xdpp.runtime.datapaths.results import MODES
from xdpp.runtime.doctor import examine, host as host_checks, links
from xdpp.runtime.doctor.findings import Case
from xdpp.runtime.linux import netlink
from xdpp.runtime.linux.bpf import library
from xdpp.runtime.linux.bpf.features import PASS_EVERYTHING
from xdpp.runtime.linux.bpf.handles import Link, Program
from xdpp.runtime.linux.bpf.library import ffi, libbpf
from xdpp.runtime.linux.interfaces import Device, Interface

pytestmark = pytest.mark.kernel

COOKIES = "rule web: syncookie always if tcp and dport == 80"
NOTRACK = f"{COOKIES}\nnotrack if tcp and dport == 80"
LOOSE = "net.netfilter.nf_conntrack_tcp_loose"


@pytest.mark.parametrize("mode", MODES)
def test_a_healthy_host_has_no_finding_and_in_xdp_runs_no_process(net, mode, monkeypatch):
    build_of(PLAIN)
    with monkeypatch.context() as patched:
        if mode != "iptables":
            patched.delattr(subprocess, "Popen")  # a check that used it would come back unchecked
        assert problems(net, mode=mode, compiles=True) == {}
    assert not (net.folder / "bpffs/xdpp").exists()
    assert not (net.folder / "state").exists()
    assert install(net, mode=mode)
    assert problems(net, mode=mode) == {}


@pytest.mark.parametrize(
    ("setup", "dev", "mode", "expected", "result"),
    [
        (["tuntap add tun0 mode tun"], "tun0", "auto", {"ethernet": "warning"}, "iptables"),
        (["tuntap add tun0 mode tun"], "tun0", "generic", {"ethernet": "error"}, None),
        (["tuntap add tun0 mode tun"], "tun0", "iptables", {}, "iptables"),
        (["link add br0 type bridge"], "br0", "auto", {"driver": "warning"}, "generic"),
        (["link add br0 type bridge"], "br0", "native", {"driver": "error"}, None),
        (["link add br0 type bridge"], "br0", "generic", {}, "generic"),
        (["link add br0 type bridge", "link set eth0 master br0"], "eth0", "auto", {}, "native"),
        (
            ["link add br0 type bridge", "link set eth0 master br0"],
            *("eth0", "iptables", {"member": "error"}, None),
        ),
        (["link add big mtu 9000 type veth peer far mtu 9000"], "big", "native", {}, "native"),
    ],
)
def test_an_error_is_an_apply_that_fails(net, setup, dev, mode, expected, result):
    net.host.ip(*setup)
    assert levels(net, mode=mode, dev=dev) == expected
    assert install(net, mode=mode, dev=dev) == result


@pytest.mark.parametrize("mode", ["generic", "iptables"])
def test_a_slower_mode_that_was_chosen_is_no_finding(net, mode):
    net.host.ip("link add br0 type bridge")
    install(net, mode=mode, dev="br0")
    assert (levels(net, dev="br0"), install(net, dev="br0")) == ({}, mode)


def test_a_pin_directory_off_bpffs_matters_only_where_xdp_is_tried(net, monkeypatch):
    monkeypatch.setenv("XDPP_PIN_DIR", str(net.folder / "plain"))
    assert "mount -t bpf" in problems(net)["bpffs"].fix
    assert (levels(net), install(net)) == ({"bpffs": "error"}, None)
    assert (levels(net, mode="iptables"), install(net, mode="iptables")) == ({}, "iptables")
    assert (levels(net), install(net)) == ({"bpffs": "warning"}, "iptables")
    assert not (net.folder / "plain").exists()


def test_other_xdp_programs_here_and_above(net):

    other = Program(libbpf().bpf_prog_load(6, b"other", b"GPL", PASS_EVERYTHING, 2, ffi.NULL))
    net.host.ip("link add br0 type bridge", "link set eth0 master br0")
    with net.host.namespace.entered():
        link = Link.attach(other, socket.if_nametoindex("br0"), 2)
    assert "`other`" in problems(net, mode="generic", dev="br0")["other-xdp"].message
    for dev in ("br0", "eth0"):
        assert levels(net, mode="generic", dev=dev) == {"other-xdp": "error"}
        assert install(net, mode="generic", dev=dev) is None
    assert (levels(net, mode="iptables", dev="br0"), install(net, PLAIN, "iptables", "br0")) == (
        {},
        "iptables",
    )
    link.detach()
    assert (levels(net), install(net)) == ({}, "native")


def test_clang_is_needed_only_to_compile_for_xdp(net, monkeypatch):
    build_of(PLAIN)
    monkeypatch.setenv("XDPP_CLANG", "no-such-clang")
    assert levels(net, compiles=True) == {"clang": "error"}
    assert levels(net) == levels(net, mode="iptables", compiles=True) == {}


def test_a_kernel_that_does_not_tell_gives_unknown(net, monkeypatch):
    ask = netlink.ask_family
    monkeypatch.setattr(netlink, "ask_family", lambda _, *rest: ask("no-netdev", *rest))
    net.host.ip("link set eth0 mtu 9000")
    found = examined(net, mode="native")
    assert {each.check for each in found if not each.checked} == {"driver", "mtu"}
    assert {each.level for each in found} == {"ok"}


def test_a_jumbo_mtu_on_a_driver_without_multi_buffer_xdp(net):
    net.host.ip("tuntap add tap0 mode tap", "link set tap0 mtu 9000")
    assert levels(net, mode="native", dev="tap0") == {"mtu": "warning"}


def test_a_bond_member_whose_sibling_is_unfiltered():
    """On paper, since not every kernel that runs these tests has bonding."""
    members = [Interface(f"eth{n}", n, 1500, True) for n in (1, 2)]

    def found(named):
        case = Case(named, None, "auto")
        case.devices = {e.index: Device(e.name, "", b"", 3, None, {}) for e in members}
        case.devices[3] = Device("bond0", "bond", b"", None, None, {})
        return [each.fix for each in links.membership(case) if each.level != "ok"]

    assert (found(members[:1]), found(members)) == (["apply with `--dev eth1 --dev eth2`"], [])


def test_an_interface_that_has_gone_raises_nothing(net):
    with net.host.namespace.entered():
        found = examine([Interface("gone", 999, 1500, True)], None, "auto")
    assert "driver" in {each.check for each in found if not each.checked}


def test_cookies_need_the_sysctl_and_a_listener(net):
    net.host.sysctl("net.ipv4.tcp_syncookies", 0)
    with serve(net, "127.0.0.1"):
        found = problems(net, COOKIES)
    assert {check: each.level for check, each in found.items()} == {
        "syncookies": "warning",
        "listener": "warning",
    }
    assert "port 80" in found["listener"].message
    mend(net, found["syncookies"])
    serve(net, HOST4)
    assert problems(net, COOKIES) == problems(net, COOKIES, "iptables") == {}


def test_a_veth_peer_that_would_lose_cookies(net):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    listener = serve(net)
    net.client.run("ethtool", "-K", "eth0", "gro", "off")
    assert levels(net, COOKIES) == {"cookie-reply": "warning"}
    install(net, COOKIES)
    assert not converses(net, listener, patience=0.2)
    net.client.run("ethtool", "-K", "eth0", "gro", "on")
    assert (levels(net, COOKIES), converses(net, listener)) == ({}, True)


NEW_NOT_SYN = "-A INPUT -p tcp ! --syn -m conntrack --ctstate NEW -j DROP"
INVALID = "-A INPUT -m state --state INVALID -j DROP"
ONLY_SYN = "-A INPUT -p tcp -m multiport --dports 70:90,443 --syn -m limit --limit 9/s -j ACCEPT"
STRICT = f"; sysctl -w {LOOSE}=0"
BREAKING = {
    "new-not-syn": iptables(NEW_NOT_SYN),
    "legacy": iptables(NEW_NOT_SYN, tool="iptables-legacy"),
    "ipv6": iptables(NEW_NOT_SYN, tool="ip6tables-nft"),
    "invalid": iptables(INVALID) + STRICT,
    "only-syn": iptables(ESTABLISHED, ONLY_SYN, "-P INPUT DROP"),
    "own-chain": iptables(
        "-t mangle -N bad",
        "-t mangle -A bad -p tcp --syn -m comment --comment '-j \"x' -j RETURN",
        "-t mangle -A bad -m conntrack --ctstate NEW -j DROP",
        "-t mangle -A PREROUTING -i eth+ -p tcp -j bad",
    ),
    "replies": iptables(INVALID.replace("INPUT", "OUTPUT")) + STRICT,
    "nft": nft("tcp flags & (fin|syn|rst|ack) != syn ct state new drop"),
    "nft-vmap": nft("ct state vmap { established : accept, invalid : drop }") + STRICT,
    "nft-only-syn": nft(
        "policy drop; ct state established accept; tcp dport @web tcp flags syn accept",
        more="set web { type inet_service; flags interval; elements = { 70-90 }; }",
    ),
}
HARMLESS = {
    "invalid-but-loose": iptables(INVALID),
    "usual": iptables(
        ESTABLISHED, INVALID, "-A INPUT -p tcp --dport 80 -m state --state NEW -j ACCEPT"
    )
    + "; iptables-nft -P INPUT DROP",
    "accepted-first": iptables("-A INPUT -p tcp --dport 80 -j ACCEPT", NEW_NOT_SYN),
    "other-port": iptables(NEW_NOT_SYN.replace("-p tcp", "-p tcp --dport 22")),
    "other-device": iptables(f"{NEW_NOT_SYN} -i eth1"),
    "untracked": iptables("-t raw -A PREROUTING -p tcp --dport 80 -j CT --notrack", NEW_NOT_SYN),
    "other-address": iptables(
        "-t nat -A PREROUTING -d 192.0.2.9 -p tcp --dport 80 -j REDIRECT --to-ports 81"
    ),
    "nft": nft(
        "policy drop; ct state invalid drop; ct state established,related accept; iif lo accept; "
        "udp dport 53 accept; ip daddr 203.0.113.0/24 tcp dport { 80, 443 } counter accept"
    ),
}


@pytest.mark.parametrize("case", BREAKING)
def test_a_firewall_that_is_flagged_breaks_handshakes_and_the_fix_mends_it(net, case):
    host, everywhere = (HOST6, "::") if case == "ipv6" else (HOST4, "0.0.0.0")
    listener = serve(net, everywhere)
    net.host.run("sh", "-ec", BREAKING[case])
    assert levels(net, COOKIES) == {"conntrack": "warning"}  # only during a flood
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    assert converses(net, listener, host)
    assert levels(net, COOKIES, "iptables") == {}

    finding = problems(net, COOKIES)["conntrack"]
    assert (finding.level, install(net, COOKIES)) == ("error", "native")
    assert not converses(net, listener, host, patience=0.2)

    assert "add `notrack if tcp and dport == 80`" in finding.fix
    assert ("conntrack" in problems(net, NOTRACK)) == ("only-syn" in case)
    mend(net, finding)
    assert (problems(net, NOTRACK), install(net, NOTRACK)) == ({}, "native")
    listener.close()  # the broken connection may yet get through
    assert converses(net, serve(net, everywhere), host)


@pytest.mark.parametrize("case", HARMLESS)
def test_a_firewall_that_is_cleared_lets_cookies_through(net, case):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    listener = serve(net)
    net.host.run("sh", "-ec", HARMLESS[case])
    assert (problems(net, COOKIES), install(net, COOKIES)) == ({}, "native")
    assert converses(net, listener)
    assert net.status().syncookies.sent == {80: 1}


@pytest.mark.parametrize(
    "firewall",
    [
        iptables("-t nat -A PREROUTING -p tcp --dport 80 -j REDIRECT --to-ports 81"),
        nft("tcp dport 80 redirect to 81", "type nat hook prerouting priority -100"),
    ],
    ids=["iptables", "nft"],
)
def test_a_redirected_port(net, firewall):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    serve(net, HOST4)
    target = net.host.socket(HOST4, socket.SOCK_STREAM, 81)
    target.listen()
    net.host.run("sh", "-ec", firewall)
    assert converses(net, target)
    assert (levels(net, COOKIES), install(net, COOKIES)) == ({"conntrack": "error"}, "native")
    assert not converses(net, target, patience=0.2)


def test_a_rule_that_cannot_be_judged_makes_it_a_warning(net):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    serve(net)
    net.host.run("sh", "-ec", iptables("-A INPUT -s 198.51.100.0/24 -j ACCEPT", NEW_NOT_SYN))
    assert levels(net, COOKIES) == {"conntrack": "warning"}


def test_the_command_examines_a_policy_or_the_runninge(net, policy_file):
    def doctor(*arguments):
        with net.host.namespace.entered():
            words = ["doctor", "--dev", "eth0", *map(str, arguments)]
            result = CliRunner().invoke(cli, words, catch_exceptions=False)
        return result.exit_code, result.stdout

    code, text = doctor(policy_file(COOKIES))
    assert (code, text.splitlines()[-1]) == (1, "1 warning")
    assert re.search(r"warning +listener +rule web .* port 80.*\n +fix: start", text)

    with serve(net):
        install(net, COOKIES, "generic")
        code, text = doctor()
        assert (code, text.splitlines()[-1]) == (0, "nothing is wrong")
        assert "eth0 runs edge, in generic mode" in text
    code, text = doctor("--format", "json")
    assert [e["check"] for e in json.loads(text)["findings"] if e["level"] != "ok"] == ["listener"]

    net.host.ip("link set eth0 down", "link set eth0 name old", "link add eth0 type veth peer far")
    assert "fix: `xdpp restore --dev eth0`" in doctor()[1]
    install(net, PLAIN)
    powerless = ("setpriv", "--bounding-set=-all", "--inh-caps=-all")
    command = (sys.executable, "-m", "xdpp", "doctor", "--dev", "eth0", "--format", "json")
    result = net.host.run(*powerless, *command, check=False)
    code, findings = result.returncode, json.loads(result.stdout)["findings"]
    assert (code, [e["check"] for e in findings if e["level"] != "ok"]) == (1, ["privileges"])
    assert {e["check"] for e in findings if not e["checked"]} == {"policy", "kernel", "other-xdp"}


@pytest.mark.parametrize(("mode", "level"), [("auto", "warning"), ("native", "error")])
def test_a_host_without_libbpf_is_told_what_to_install(monkeypatch, mode, level):
    def absent(name):
        raise OSError(name)

    monkeypatch.setattr(library, "ffi", SimpleNamespace(dlopen=absent))
    monkeypatch.setattr(host_checks, "libbpf", library.libbpf.__wrapped__)
    (finding,) = host_checks.library(Case([], None, mode))
    assert (finding.level, "apt install libbpf1" in finding.fix) == (level, True)
