"""apply, status and detach, on a real veth."""

import json
import os
import socket

import pytest

import xdpp
from bench.harness import load
from tests.support.files import DATA, needs_data
from tests.support.network import CLIENTS4, CLIENTS6, HOST4, HOST6, drain, frame_of, wait_until
from xdpp.runtime.datapaths.xdp import attach
from xdpp.runtime.linux.bpf.handles import Link, attached_programs

pytestmark = pytest.mark.kernel

BLOCK = f"rule block: drop if src in {{ {CLIENTS4[0]}, {CLIENTS6[0]} }}\n"


def attached(net, interface="eth0"):
    with net.host.namespace.entered():
        return attached_programs(socket.if_nametoindex(interface))


@pytest.mark.parametrize("mode", ["native", "generic"])
def test_listed_sources_are_dropped_and_others_reach_a_socket(net, policy_file, mode):
    said = net.host.xdpp("apply", policy_file(BLOCK), "--dev", "eth0", "--mode", mode).stdout
    assert f"in {mode} mode" in said
    for host, (listed, other, *_) in ((HOST4, CLIENTS4), (HOST6, CLIENTS6)):
        server = net.host.socket(host, socket.SOCK_DGRAM, 53)
        for source in (listed, other):
            net.client.socket(source, socket.SOCK_DGRAM).sendto(b"hello", (host, 53))
        assert server.recvfrom(99)[1][0] == other
        assert drain(server) == []
    status = json.loads(net.host.xdpp("status", "--dev", "eth0", "--format", "json").stdout)
    block = next(rule for rule in status["rules"] if rule["name"] == "block")
    assert (status["mode"], block["packets"], block["bytes"]) == (mode, 2, 33 + 53)


@needs_data
def test_every_address_of_a_real_list_is_dropped(net):
    path = DATA / "lists" / "ipsum.txt"
    net.apply(f'set bad = file "{path}"\nrule bad: drop if src in bad')
    sources = [line.split()[0] for line in path.read_text().splitlines() if line[0] != "#"]
    server = net.host.socket(HOST4, socket.SOCK_DGRAM, 53)  # so that nothing is ever answered
    frame = frame_of(f"udp 198.18.0.1:4000 > {HOST4}:53")
    for start in range(0, len(sources), 200):  # no more than the veth's ring holds
        batch = sources[start : start + 200]
        net.inject(*(frame[:26] + socket.inet_aton(each) + frame[30:] for each in batch))
        sent = start + len(batch)
        wait_until(lambda sent=sent: net.packets("bad") == sent)
    net.inject(frame)
    assert server.recvfrom(99)[1][0] == "198.18.0.1"
    assert net.packets("bad") == 120_430


@pytest.mark.parametrize("mode", ["native", "iptables"])
def test_default_drop_leaves_arp_and_neighbour_discovery_working(net, mode):
    allowed = f"rule one: pass if src in {{ {CLIENTS4[0]}, {CLIENTS6[0]} }}"
    net.apply(f"{allowed}\ndefault drop", mode=mode)
    for host, client in ((HOST4, CLIENTS4[0]), (HOST6, CLIENTS6[0])):
        for machine in (net.host, net.client):
            machine.ip("neighbour flush dev eth0")
        net.client.run("ping", "-c", "1", "-W", "5", "-I", client, host)
    assert (net.packets("non-ip") > 0) == (mode == "native")  # ARP never meets the raw table
    assert net.packets("link") > 0


def test_auto_says_why_it_fell_back_to_generic(net):
    net.host.ip("link add br0 type bridge")
    (done,) = net.apply(BLOCK, "br0")
    assert (done.mode, done.reason) == ("generic", "the driver of br0 has no native XDP")


def test_a_jumbo_mtu_runs_native(net):
    net.apply("default pass")
    for machine in (net.host, net.client):
        machine.ip("link set eth0 mtu 9000")
    (done,) = net.apply('rule odd: drop if length > 8000 and payload at 250 == "x"')
    server = net.host.socket(HOST4, socket.SOCK_DGRAM, 53)
    for letter in (b"x", b"y"):
        net.client.socket(CLIENTS4[0], socket.SOCK_DGRAM).sendto(letter * 8900, (HOST4, 53))
    assert (done.mode, server.recv(9000), net.packets("odd")) == ("native", b"y" * 8900, 1)


def test_counters_survive_for_unchanged_rules_only(net):
    net.apply("rule same: drop if dport == 1\nrule edited: drop if dport == 2")
    net.inject(*(f"udp 198.18.0.1:9 > {HOST4}:{port}" for port in (1, 1, 2)))
    wait_until(lambda: net.packets("edited") == 1)
    net.apply("rule edited: drop if dport == 3\n# moved down\nrule same:  DROP if dport==1")
    assert (net.packets("same"), net.packets("edited")) == (2, 0)


def test_splitting_and_joining_interfaces_counts_nothing_twice(net):
    net.host.ip("link add eth1 type veth")
    net.apply(BLOCK, ["eth0", "eth1"])
    assert not net.passes(CLIENTS4[0])
    net.apply(BLOCK, "eth0")
    assert not net.passes(CLIENTS4[0])
    net.apply(BLOCK, ["eth0", "eth1"])
    assert net.packets("block") == 2


def test_apply_says_when_it_discards_a_set_with_entries(net, policy_file):
    net.apply("dynamic set bans\nrule banned: drop if src in bans")
    net.set("add", "bans", CLIENTS4[0])
    said = net.host.xdpp("apply", policy_file(BLOCK), "--dev", "eth0").stderr
    assert "the set `bans` is gone, with its 1 entry" in said


def test_a_build_is_applied_without_the_compiler(net, policy_file, tmp_path, monkeypatch):
    xdpp.compile(policy := policy_file(BLOCK), tmp_path / "build")
    policy.unlink()
    monkeypatch.setenv("XDPP_CLANG", "/nowhere")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imports = net.host.xdpp("apply", tmp_path / "build", "--dev", "eth0").stderr
    assert not net.passes(CLIENTS4[0])
    assert "cffi" in imports
    assert not any(heavy in imports for heavy in ("numpy", "antlr4", "jinja2"))


def test_failures_leave_the_running_policy(net, policy_file, tmp_path):
    net.apply(BLOCK)
    before = attached(net)
    net.host.ip("link add br0 type bridge", "tuntap add tun0 mode tun")
    good, changed = policy_file("default pass"), tmp_path / "changed"
    xdpp.compile(good, changed)
    (changed / "policy.bpf.o").write_bytes(b"junk")
    for arguments, code, words in [
        ([policy_file("rule a: drop if", "bad.xdpp")], 1, "expected a condition"),
        ([changed], 2, "does not match the manifest"),
        ([tmp_path], 2, "not a whole build"),
        ([good, "--dev", "eth9"], 2, "there is no interface `eth9`"),
        ([good, "--dev", "tun0", "--mode", "generic"], 2, "no Ethernet header"),
        ([good, "--dev", "br0", "--mode", "native"], 2, "no native XDP"),
    ]:
        result = net.host.xdpp("apply", "--dev", "eth0", *arguments, check=False)
        assert (result.returncode, words in result.stderr) == (code, True), result.stderr
        assert attached(net) == before
    assert not net.passes(CLIENTS4[0])


def test_a_refused_change_of_mode_puts_the_old_one_back(net):
    net.host.ip("link add br0 type bridge")
    net.apply(BLOCK, "br0")
    before = attached(net, "br0")
    with pytest.raises(xdpp.XdppError, match="no native XDP"):
        net.apply("default pass", "br0", mode="native")
    assert attached(net, "br0") == before
    assert net.status("br0").mode == "generic"


def test_the_mode_can_change_and_auto_keeps_it(net):
    net.apply(BLOCK)
    assert not net.passes(CLIENTS4[0])
    assert net.apply(BLOCK, mode="generic")[0].mode == "generic"
    assert net.apply(BLOCK)[0].mode == "generic"
    assert not net.passes(CLIENTS4[0])
    assert net.packets("block") == 2


@pytest.mark.parametrize("flags", [4, 2], ids=["native", "generic"])
def test_another_program_is_never_removed(net, policy_file, flags):
    with net.host.namespace.entered():
        theirs = Link.attach(load("EMPTY")[0], socket.if_nametoindex("eth0"), flags)
    for command in (["apply", policy_file(BLOCK)], ["detach"], ["status"]):
        result = net.host.xdpp(*command, "--dev", "eth0", check=False)
        assert (result.returncode, "has another XDP program" in result.stderr) == (2, True)
    assert list(attached(net).values()) == [theirs.program_id]


def test_detach_leaves_nothing_and_can_be_repeated(net, pins):
    net.apply(BLOCK + "dynamic set bans\nrule ban: ban bans for 1m if dport == 23 log")
    assert "detached" in net.host.xdpp("detach", "--dev", "eth0").stdout
    assert (attached(net), list(pins.iterdir())) == ({}, [])
    assert "had no policy" in net.host.xdpp("detach", "--dev", "eth0").stdout
    status = net.host.xdpp("status", "--dev", "eth0", "--format", "json", check=False)
    assert (status.returncode, json.loads(status.stdout)["mode"]) == (1, None)


def test_pins_must_be_on_a_bpf_file_system(net, tmp_path, monkeypatch):
    monkeypatch.setenv("XDPP_PIN_DIR", str(tmp_path / "plain"))
    with pytest.raises(xdpp.XdppError, match="mount -t bpf"):
        net.apply(BLOCK)
    assert (attached(net), net.status()) == ({}, None)


def test_namespaces_with_the_same_interface_name_share_a_pin_directory(net, policy_file):
    net.apply(BLOCK)
    net.client.xdpp("apply", policy_file("rule theirs: count"), "--dev", "eth0")
    net.client.xdpp("detach", "--dev", "eth0")
    assert not net.passes(CLIENTS4[0])


def test_the_pins_of_a_deleted_interface_are_tidied(net, pins):
    net.host.ip("link add gone type veth")
    net.apply(BLOCK, "gone")
    net.host.ip("link delete gone")
    net.apply(BLOCK)
    assert len(list((pins / "programs").iterdir())) == 1


def test_a_failure_while_pinning_attaches_nothing(net, pins, monkeypatch):
    def full(_self, _link):
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr(attach.Pins, "keep_link", full)
    with pytest.raises(xdpp.XdppError, match="No space"):
        net.apply(BLOCK)
    assert (attached(net), list(pins.iterdir())) == ({}, [])
