"""apply, status, set, log and detach in iptables mode, on a real veth."""

import json
import os
import socket
import subprocess
import sys
import time

import pytest

import xdpp
from tests.support.files import DATA, needs_data
from tests.support.iptables import flooding, saved
from tests.support.network import CLIENTS4, CLIENTS6, HOST4, HOST6, drain, frame_of, wait_until
from xdpp.model.prefix import Family
from xdpp.reference.frames import checksum
from xdpp.runtime.datapaths.iptables import install
from xdpp.runtime.linux.xtables import Iptables

pytestmark = pytest.mark.kernel

BLOCK = f"rule block: drop if src in {{ {CLIENTS4[0]}, {CLIENTS6[0]} }}\n"
BANS = """
dynamic set bans
set listed = { 198.19.0.1, 198.19.0.3 }
rule listed: drop if src in listed
rule banned: drop if src in bans
rule telnet: ban bans for 1h if dport == 23
"""


def apply(net, text, interfaces="eth0"):
    return net.apply(text, interfaces, mode="iptables")


def test_it_filters_counts_and_leaves_nothing(net, variant, tmp_path):
    apply(net, BLOCK + BANS + "notrack if dport == 53")
    assert [net.passes(each) for each in (*CLIENTS4[:2], *CLIENTS6[:2])] == [False, True] * 2
    status = net.status()
    (block,) = (rule for rule in status.rules if rule.name == "block")
    assert (status.mode, block.packets, block.bytes) == ("iptables", 2, 28 + 48)
    assert {path.stat().st_mode & 0o77 for path in (tmp_path / "state").glob("**/")} == {0}
    assert "detached" in net.host.xdpp("detach", "--dev", "eth0").stdout
    files = [path.name for path in (tmp_path / "state").rglob("*") if path.is_file()]
    assert (saved(net.host, variant), files) == ([], ["format.json"])
    assert net.status() is None


def test_other_peoples_rules_still_run_in_place_and_see_their_own_marks(net, variant):
    theirs = ["-j MARK --set-xmark 0x20000001/0xffffffff", "-m mark --mark 0x20000001"]
    raw = (f"iptables-{variant}", "-t", "raw")
    net.host.run(*raw, "-A", "PREROUTING", *theirs[1].split())
    apply(net, BLOCK)
    net.host.run(*raw, "-I", "PREROUTING", *theirs[0].split())
    apply(net, "rule both: pass if not (ttl == 1 and dscp == 1) log\n" + BLOCK)
    assert net.passes(CLIENTS4[1])
    assert net.packets("both") >= 1
    assert f"{theirs[1]} -c 1 " in net.host.run(*raw, "-vS", "PREROUTING").stdout
    net.host.xdpp("detach", "--dev", "eth0")
    assert saved(net.host, variant) == [f"-A PREROUTING {each}" for each in theirs]


def test_rules_named_like_our_own_comments_count_their_own_packets(net):
    names = ["log", "try", "notrack", "filter", "unable"]
    rules = (f"rule {name}: count if dport == 9 log\n" for name in names)
    apply(net, "".join(rules) + "notrack if udp")
    assert net.passes(CLIENTS4[0])
    assert [rule.packets for rule in net.status().rules if rule.name in names] == [1] * 5


def test_applying_twice_changes_nothing(net, variant):
    apply(net, BANS + "notrack if udp")
    before = saved(net.host, variant), net.status().applied_at
    assert "nothing changed" in apply(net, BANS + "notrack if udp")[0].reason
    assert (saved(net.host, variant), net.status().applied_at) == before


def test_swaps_under_traffic_let_nothing_through_and_lose_no_count(net, variant):
    server = net.host.socket(HOST4, socket.SOCK_DGRAM, 53)
    apply(net, BLOCK)
    size = len(saved(net.host, variant))
    with flooding(net, f"udp {CLIENTS4[0]}:9 > {HOST4}:53") as sent:
        for swap in range(1, 5):
            assert apply(net, "rule first: drop if dport == 1\n" * (swap % 2) + BLOCK)[0].replaced
    assert (drain(server), net.packets("block")) == ([], len(sent))
    assert len(saved(net.host, variant)) == size


@pytest.mark.parametrize("step", ["sets", "IPv6 chains", "IPv6 hooks"])
def test_a_failure_at_any_step_restores_what_was_there(net, variant, monkeypatch, step):
    apply(net, BLOCK + BANS)
    before, restore, change_sets = saved(net.host, variant), Iptables.restore, install.change_sets

    def spoiled(self, family, lines, table):
        start = {"IPv6 chains": ":", "IPv6 hooks": "-D"}.get(step, "never")
        is_hit = family is Family.IPV6 and lines[0].startswith(start)
        restore(self, family, lines + ["-A PREROUTING -j nowhere"] * is_hit, table)

    monkeypatch.setattr(Iptables, "restore", spoiled)
    if step == "sets":
        monkeypatch.setattr(install, "change_sets", lambda text: change_sets(text + b"add no 1\n"))
    with pytest.raises(xdpp.XdppError, match="failed"):
        apply(net, BANS + "dynamic set more")
    assert saved(net.host, variant) == before
    assert not net.passes(CLIENTS4[0])


def test_a_changed_rate_takes_effect_and_an_unchanged_meter_keeps_its_state(net, variant):
    apply(net, "rule r: drop if udp over 1/h per src")
    assert net.passes(CLIENTS4[0])
    apply(net, "rule other: count\nrule r: drop if udp over 1/h per src")
    assert not net.passes(CLIENTS4[0])
    apply(net, "rule r: drop if udp over 2/h per src")
    assert [net.passes(CLIENTS4[0]) for _ in range(3)] == [True, True, False]


def test_sets_are_edited_and_survive_a_new_layout_and_variant(net, monkeypatch):
    apply(net, BANS)
    assert not net.passes(CLIENTS6[0], port=23)
    net.set("add", "bans", "0.0.0.0/0", "128.0.0.0/1", "--for", "2h")
    net.set("add", "bans", "0.0.0.0/0", "--for", "1m")
    refused = net.set("add", "bans", "198.18.0.9", "--for", "30d", check=False)
    assert (refused.returncode, "24 days" in refused.stderr) == (2, True)
    monkeypatch.setenv("XDPP_IPTABLES", "legacy")
    apply(net, BANS.replace("1h", "5m").replace("set bans", "set bans size 9"))
    assert not any(line.startswith(("-", ":")) for line in saved(net.host, "nft"))
    monkeypatch.delenv("XDPP_IPTABLES")
    entries = net.entries("bans")
    assert {key: (e["added_by"], round(e["expires_in"] / 3600)) for key, e in entries.items()} == {
        "0.0.0.0/0": ("operator", 2),
        "128.0.0.0/1": ("operator", 2),
        "2001:db8:10::/64": ("policy", 1),
    }
    net.set("del", "bans", "128.0.0.0/1", "2001:db8:10::/64")
    assert (net.passes(CLIENTS4[0]), net.passes(CLIENTS6[0])) == (False, True)
    net.set("flush", "bans")
    assert net.passes(CLIENTS4[0])


def test_log_shows_samples_and_bans(net, variant):
    apply(net, BANS + "rule seen: count if dport == 24 log")
    command = [sys.executable, "-m", "xdpp", "log", "--dev", "eth0", "--format", "jsonl"]
    reader = net.host.start(*command, "-c", 2, "--for", "20s", stdout=subprocess.PIPE)
    wait_until(lambda: net.host.run("cat", "/proc/net/netfilter/nfnetlink_log").stdout)
    net.host.socket(HOST4, socket.SOCK_DGRAM, 24)
    net.inject(f"udp 198.18.0.1:9 > {HOST4}:24", f"udp [2001:db8:5::1]:9 > [{HOST6}]:23")
    sample, ban = map(json.loads, reader.stdout)
    assert (sample["rule"], sample["packet"]) == ("seen", f"udp 198.18.0.1:9 > {HOST4}:24")
    assert (ban["event"], ban["prefix"], ban["interface"]) == ("ban", "2001:db8:5::/64", "eth0")


def test_devices_on_top_are_covered_and_a_bridge_member_is_refused(net):
    net.host.ip("link add up0 link eth0 address 02:00:00:00:00:09 up type macvlan")
    apply(net, BLOCK)
    frame = frame_of(f"udp {CLIENTS4[0]}:9 > {HOST4}:9")
    net.inject(frame[:5] + b"\x09" + frame[6:], frame[:12] + b"\x81\0\0\0" * 3 + frame[12:])
    wait_until(lambda: net.packets("block") == 2)
    net.host.ip("link add br0 type bridge", "link add port0 master br0 type veth")
    with pytest.raises(xdpp.XdppError, match="--dev br0"):
        apply(net, BLOCK, "port0")
    net.host.ip("link add eth+ type bridge")
    with pytest.raises(xdpp.XdppError, match="misread"):
        apply(net, BLOCK, "eth+")


def test_interfaces_share_a_policy_until_one_is_given_its_own(net):
    net.host.ip("link add br0 type bridge")
    apply(net, BANS, ["eth0", "br0"])
    assert not net.passes(CLIENTS4[0], port=23)
    assert net.status().shared_with == ("br0",)
    apply(net, BANS + BLOCK)
    assert not net.passes(CLIENTS4[1], port=23)
    assert [net.status(each).sets[0].entries for each in ("eth0", "br0")] == [2, 1]


def test_namespaces_share_a_state_directory_and_the_kernel_is_the_truth(net, tmp_path, monkeypatch):
    apply(net, BLOCK + BANS)
    with net.client.namespace.entered():
        assert xdpp.status("eth0") is None
        xdpp.apply(tmp_path / "live.xdpp", "eth0", mode="iptables")
        for tool in ("iptables", "ip6tables"):
            net.client.run(tool, "-t", "raw", "-F", "PREROUTING")
        assert (xdpp.status("eth0"), xdpp.detach("eth0")) == (None, [])
    assert not net.passes(CLIENTS4[0])
    monkeypatch.setenv("XDPP_STATE_DIR", str(tmp_path / "elsewhere"))
    with pytest.raises(xdpp.XdppError, match="no record"):
        net.status()
    net.host.xdpp("detach", "--dev", "eth0")
    assert saved(net.host, "nft") == saved(net.client, "nft") == []


def test_apply_says_what_differs_on_this_host(net, policy_file):
    assert apply(net, BLOCK)[0].differences == ()
    net.host.run("iptables", "-A", "INPUT", "-m", "conntrack", "--ctstate", "INVALID")
    net.host.sysctl("net.ipv4.tcp_syncookies", 0)
    net.host.run("ethtool", "-K", "eth0", "gro", "on")
    policy = policy_file("rule web: syncookie")
    said = net.host.xdpp("apply", policy, "--dev", "eth0", "--mode", "iptables").stderr
    for words in ("web: it only passes", "turns on reassembly", "tcp_syncookies is 0", "GRO"):
        assert words in said


def test_the_files_load_by_hand_unless_a_rule_is_unable(net, variant, policy_file, tmp_path):
    def load(text):
        xdpp.compile(policy_file(text), tmp_path / "build")
        net.host.run("ipset", "restore", "-exist", "-file", tmp_path / "build/policy.ipset")
        return [
            net.host.run(
                f"{tool}-{variant}-restore", "-n", tmp_path / f"build/policy.{tool}", check=False
            ).returncode
            == 0
            for tool in ("iptables", "ip6tables")
        ]

    assert load("rule r: drop over 9000000/s") == [False, False]
    assert load(BLOCK + BANS + "notrack if udp") == [True, True]
    server = net.host.socket(HOST4, socket.SOCK_DGRAM, 53)
    net.inject(*(f"udp {source}:9 > {HOST4}:53" for source in CLIENTS4[:2]))
    assert server.recvfrom(9)[1][0] == CLIENTS4[1]


def test_a_build_needs_no_compiler_no_libbpf_and_no_bpf_file_system(net, policy_file, tmp_path):
    xdpp.compile(policy_file(BLOCK), tmp_path / "build")
    program = (
        "import sys, types, xdpp, xdpp.runtime.linux.bpf.library as library\n"
        "def missing(*_): raise OSError\n"
        "library.ffi = types.SimpleNamespace(dlopen=missing)\n"
        "print(xdpp.apply(sys.argv[1], 'eth0')[0].reason, xdpp.status('eth0').mode)\n"
        "print(xdpp.detach('eth0'), {'numpy', 'antlr4', 'jinja2'} & set(sys.modules))"
    )
    environment = {**os.environ, "XDPP_PIN_DIR": str(tmp_path / "plain")}
    said = net.host.run(sys.executable, "-c", program, tmp_path / "build", env=environment).stdout
    assert said.startswith("libbpf 1.x is not installed")
    assert said.endswith(" iptables\n['eth0'] set()\n")


@needs_data
def test_every_address_of_a_real_list_is_dropped(net):
    path = DATA / "lists" / "ipsum.txt"
    apply(net, f'set bad = file "{path}"\nrule bad: drop if src in bad')
    sources = [line.split()[0] for line in path.read_text().splitlines() if line[0] != "#"]
    server = net.host.socket(HOST4, socket.SOCK_DGRAM, 53)  # so that nothing is ever answered
    frame = frame_of(f"udp 198.18.0.1:4000 > {HOST4}:53")
    for number, source in enumerate(sources):
        header = frame[14:24] + bytes(2) + socket.inet_aton(source) + frame[30:34]
        net.inject(frame[:24] + checksum(header) + header[12:] + frame[34:])
        if number % 500 == 0:
            time.sleep(0.001)  # the receiver's queue holds 1,000
    net.inject(frame)
    assert server.recvfrom(99)[1][0] == "198.18.0.1"
    assert net.packets("bad") == 120_430
