"""Choosing a mode, changing it, and `notrack` in each."""

import fcntl
import socket
import struct

import pytest

import xdpp
from tests.support.iptables import flooding, saved
from tests.support.network import CLIENTS4, CLIENTS6, HOST4, HOST6, drain, frame_of
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.linux.bpf.objects import VerifierError

pytestmark = pytest.mark.kernel

_SET_TUN, _TUN_WITHOUT_PREFIX = 0x400454CA, 0x1001

EXACT = f"rule block: drop if src == {CLIENTS4[0]}\n"
BANS = """
dynamic set bans
rule banned: drop if src in bans
rule telnet: ban bans for 1h if dport == 23
notrack if dport == 99
"""


@pytest.mark.slow
def test_every_change_of_mode_keeps_bans_and_counts_and_has_no_gap(
    net, pins, policy_file, tmp_path
):
    xdpp.compile(policy_file(BANS), tmp_path / "build")
    server = net.host.socket(HOST4, socket.SOCK_DGRAM, 53)

    def change(mode):
        with net.host.namespace.entered():
            (done,) = xdpp.apply(tmp_path / "build", "eth0", mode=mode)
        assert done.mode == net.status().mode == mode
        return done

    change("iptables")
    assert not net.passes(CLIENTS4[0], port=23)
    net.set("add", "bans", "198.18.0.0/24")
    with flooding(
        net, *(f"udp {each}:9 > {HOST4}:53" for each in (CLIENTS4[0], "198.18.0.1"))
    ) as sent:
        for mode in ("native", "generic", "iptables", "generic", "native", "iptables", "native"):
            done = change(mode)
            assert done.replaced
            assert "unfiltered" not in done.reason
    assert drain(server) == []
    # A veth discards a few frames while its XDP program changes.
    assert 0.9 * len(sent) < net.packets("banned") <= len(sent)
    assert {key: entry["added_by"] for key, entry in net.entries("bans").items()} == {
        f"{CLIENTS4[0]}/32": "policy",
        "198.18.0.0/24": "operator",
    }
    assert not any("filter" in line or "xdpp:" in line for line in saved(net.host, "nft"))


def test_auto_falls_back_only_as_far_as_the_user_allows(net, policy_file):
    net.host.ip("tuntap add tun0 mode tun")

    approximate, unable = "rule r: drop over 5/s", "rule r: drop over 9000000/s"
    for text, options, words in [
        (approximate, {}, "--allow-approximate"),
        (unable, {"allow_approximate": True}, "cannot express"),
        (unable, {"mode": "iptables"}, "cannot express"),
    ]:
        with pytest.raises(xdpp.XdppError, match=words):
            net.apply(text, "tun0", **options)
        assert net.status("tun0") is None
    said = net.host.xdpp("apply", policy_file(approximate), "--dev", "tun0", "--allow-approximate")
    assert "iptables mode (the frames of tun0 have no Ethernet header" in said.stdout
    assert "r: buckets refill" in said.stderr
    with pytest.raises(xdpp.XdppError, match="--allow-approximate"):
        net.apply(approximate, "tun0")


def test_a_tun_device_is_filtered(net):
    with net.host.namespace.entered(), open("/dev/net/tun", "r+b", buffering=0) as tun:
        fcntl.ioctl(tun, _SET_TUN, struct.pack("16sH22x", b"tun0", _TUN_WITHOUT_PREFIX))
        net.host.ip("link set tun0 up")
        assert net.apply(EXACT, "tun0")[0].mode == "iptables"
        tun.write(frame_of(f"udp {CLIENTS4[0]}:9 > {HOST4}:9")[14:])
        assert net.packets("block", "tun0") == 1


def test_iptables_needs_no_bpf_file_system_and_auto_keeps_it(net, pins, tmp_path, monkeypatch):
    monkeypatch.setenv("XDPP_PIN_DIR", str(tmp_path / "plain"))
    net.apply(EXACT, mode="iptables")
    assert not net.passes(CLIENTS4[0])
    monkeypatch.setenv("XDPP_PIN_DIR", str(pins))
    assert net.apply("default pass")[0].mode == "iptables"


def test_auto_never_hides_a_verifier_error(net, monkeypatch):
    def refused(*_, **__):
        raise VerifierError("the kernel's verifier refused the program", "report it")

    monkeypatch.setattr(Instance, "load", refused)
    with pytest.raises(VerifierError):
        net.apply(EXACT + "notrack if udp", allow_approximate=True)
    assert (net.status(), saved(net.host, "nft")) == (None, [])


def test_a_refused_change_to_xdp_leaves_the_iptables_rules(net):
    net.host.ip("link add br0 type bridge")
    net.apply(BANS, "br0", mode="iptables")
    before = saved(net.host, "nft")
    with pytest.raises(xdpp.XdppError, match="no native XDP"):
        net.apply(BANS, "br0", mode="native")
    assert (saved(net.host, "nft"), net.status("br0").mode) == (before, "iptables")


def test_a_change_that_iptables_cannot_cover_says_so(net):
    net.apply("default pass")
    (done,) = net.apply("rule r: drop over 9000000/s", mode="generic")
    assert "unfiltered for a moment" in done.reason


@pytest.mark.parametrize("mode", ["native", "iptables"])
def test_notrack_keeps_packets_and_replies_out_of_conntrack(net, variant, mode):
    for tool in ("iptables", "ip6tables"):
        net.host.run(f"{tool}-{variant}", "-A", "INPUT", "-m", "conntrack", "--ctstate", "INVALID")
    clients = f"{{ {CLIENTS4[0]}, {CLIENTS4[2]}, {CLIENTS6[0]}, {CLIENTS6[2]} }}"
    net.apply(f"set c = {clients}\nnotrack if udp and dport == 53 and src in c", mode=mode)
    for host, source in ((HOST4, CLIENTS4[0]), (HOST6, CLIENTS6[0])):
        for port in (53, 54):
            server = net.host.socket(host, socket.SOCK_DGRAM, port)
            client = net.client.socket(source, socket.SOCK_DGRAM)
            client.sendto(b"?", (host, port))
            server.sendto(b"!", server.recvfrom(9)[1])
            assert client.recv(9) == b"!"
    tracked = net.host.run("cat", "/proc/net/nf_conntrack").stdout
    assert (tracked.count("dport=54 "), tracked.count("port=53 ")) == (2, 0)
    with net.host.namespace.entered():
        assert xdpp.detach("eth0") == ["eth0"]
    assert saved(net.host, variant) == []


@pytest.mark.parametrize("flush", ["-F", "-F PREROUTING", "-F CHAIN"])
def test_status_notices_a_flush_and_apply_mends_it(net, flush):
    net.apply(BANS, mode="iptables")
    assert not net.passes(CLIENTS4[0], port=23)
    chain = next(line[1:].split()[0] for line in saved(net.host, "nft") if ".rules " in line)
    net.host.run("iptables-nft", "-t", "raw", *flush.replace("CHAIN", chain).split())
    with pytest.raises(xdpp.XdppError, match="removed part"):
        net.status()
    net.apply(BANS, mode="iptables")
    assert not net.passes(CLIENTS4[0])


@pytest.mark.parametrize("mode", ["iptables", "native"])
def test_bans_outlive_a_flush_of_both_families(net, mode):
    net.apply(BANS, mode="iptables")
    assert not net.passes(CLIENTS4[0], port=23)
    for tool in ("iptables-nft", "ip6tables-nft"):
        net.host.run(tool, "-t", "raw", "-F")
    assert net.status() is None
    net.apply(BANS, mode=mode)
    assert list(net.entries("bans")) == [f"{CLIENTS4[0]}/32"]


def test_detach_finds_rules_of_the_other_variant_without_a_record(net, tmp_path, monkeypatch):
    monkeypatch.setenv("XDPP_IPTABLES", "legacy")
    net.apply(BANS, mode="iptables")
    monkeypatch.setenv("XDPP_IPTABLES", "nft")
    monkeypatch.setenv("XDPP_STATE_DIR", str(tmp_path / "elsewhere"))
    assert "detached" in net.host.xdpp("detach", "--dev", "eth0").stdout
    assert saved(net.host, "legacy") == []


def test_loading_by_hand_again_forgets_a_removed_entry(net, policy_file, tmp_path):
    server = net.host.socket(HOST4, socket.SOCK_DGRAM, 53)
    for network in (3, 5):
        listed = ", ".join(f"198.18.{n}.0/24" for n in (1, network, *range(10, 40, 2)))
        text = f"rule a: pass if src in {{ {listed} }}\nrule b: drop if udp"
        xdpp.compile(policy_file(text), tmp_path)
        net.host.run("ipset", "restore", "-exist", "-file", tmp_path / "policy.ipset")
        net.host.run("iptables-restore", "--noflush", tmp_path / "policy.iptables")
    net.inject(*(f"udp 198.18.{network}.1:9 > {HOST4}:53" for network in (3, 5)))
    assert server.recvfrom(9)[1][0] == "198.18.5.1"
