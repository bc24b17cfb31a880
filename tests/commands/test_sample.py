"""`xdpp sample`, and its view in `top`, on real traffic."""

import json
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager

import pytest

import xdpp
from tests.support.iptables import flooding, saved
from tests.support.network import HOST4, HOST6, frame_of, wait_until
from xdpp.commands.sample import Sample, Session, Tally, collect
from xdpp.common.errors import XdppError
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.iptables.samples import LogSamples

kernel = pytest.mark.kernel

POLICY = """
rule seen: count if udp
rule dns:  drop if udp and dport == 53 log
rule deep: drop if payload contains "needle"
rule slow: drop if dport == 7 over 2/h burst 2 per src
rule ping: pass if icmp
"""
QUERY = f"udp 198.18.0.1:4000 > {HOST4}:53 length 100"
SYN = f"tcp [2001:db8:5::9]:4000 > [{HOST6}]:23 syn"
NEEDLE = f'udp 198.18.1.1:4000 > {HOST4}:54 payload "a \\x1b[2J needle"'
ECHO = f"udp 198.18.2.1:4000 > {HOST4}:7"


@pytest.fixture(params=["native", "generic", "nft", "legacy"])
def any_mode(request, monkeypatch):
    if request.param in ("native", "generic"):
        return request.param
    monkeypatch.setenv("XDPP_IPTABLES", request.param)
    return "iptables"


@contextmanager
def session(net, *names):
    with net.host.namespace.entered(), Session(names or ["eth0"]) as opened:
        yield opened


def ours(samples):
    """Without the link's own chatter."""
    return [
        each for each in samples if (4000).to_bytes(2) in (each.frame[34:36], each.frame[54:56])
    ]


def started(net, *arguments):
    command = [sys.executable, "-m", "xdpp", "sample", "--dev", "eth0", *arguments]
    process = net.host.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert process.stderr.readline().startswith("sampling eth0")
    return process


@kernel
def test_each_packet_has_its_rule_and_nothing_is_disturbed(net, any_mode, request):
    net.apply(POLICY, mode=any_mode, allow_approximate=True)
    variant = "legacy" if "legacy" in request.node.name else "nft"
    before, packets = saved(net.host, variant), [QUERY, SYN, NEEDLE, ECHO, ECHO]
    net.inject(ECHO)  # its meter has one left
    wait_until(lambda: net.packets("seen") == 1)
    with session(net) as first, session(net) as second:
        net.inject(*packets)
        found, again = (ours(each.follow(SECOND // 10)) for each in (first, second))
        assert net.packets("seen") == 5
    assert sorted((each.frame, each.weight) for each in found) == sorted(
        (frame_of(each), 1) for each in packets
    )
    assert Counter((each.verdict, each.rule) for each in found) == Counter(
        [("drop", "dns"), ("drop", "deep"), ("drop", "slow"), *[("pass", "default")] * 2]
    )
    assert [(each.frame, each.rule) for each in again] == [(e.frame, e.rule) for e in found]
    assert [net.packets(rule) for rule in ("seen", "dns", "deep", "slow")] == [5, 1, 1, 1]
    assert saved(net.host, variant) == before


@kernel
def test_a_flood_is_estimated_from_a_bounded_sample(net, mode):
    net.apply(POLICY, mode=mode, allow_approximate=True)
    frames, found = [frame_of(QUERY)] * 750 + [frame_of(NEEDLE)] * 250, []
    with session(net) as sampling:
        while sampling.seconds["eth0"] < 1.5:
            net.inject(*frames)
            found += sampling.read()
    weights = {rule: sum(e.weight for e in found if e.rule == rule) for rule in ("dns", "deep")}
    assert weights == pytest.approx({rule: net.packets(rule) for rule in weights}, rel=0.35)
    assert len(found) < min(6000, net.packets("seen") / 3)


@kernel
def test_netfilter_steps_down_again_after_a_flood(net, variant, monkeypatch):
    def draws():
        return any("statistic" in e and ".filter " in e for e in saved(net.host, variant))

    def move_after_a_packet(samples, rung, move=LogSamples._enter_at):
        """It has the old rung's weight, and is read after the move."""
        net.inject(*[SYN] * bool(rung))
        move(samples, rung)

    monkeypatch.setattr(LogSamples, "_enter_at", move_after_a_packet)
    net.apply(POLICY, mode="iptables", allow_approximate=True)
    with session(net) as sampling:
        wait_until(lambda: net.inject(*[frame_of(QUERY)] * 2000) or (sampling.read() and draws()))
        wait_until(lambda: not (sampling.read() or draws()))
        net.inject(*[NEEDLE] * 20)
        assert [each.weight for each in ours(sampling.follow(SECOND // 10))] == [1] * 20


@kernel
def test_it_follows_an_apply_and_a_change_of_mode(net):
    net.apply("rule first: drop if udp")
    with session(net) as sampling:
        net.apply("rule other: count\nrule second: drop if udp")
        net.inject(QUERY)  # before the reader has looked
        assert [each.rule for each in ours(sampling.follow(SECOND // 2))] == ["second"]
        for rule, mode in (("third", "iptables"), ("fourth", "iptables"), ("fifth", "native")):
            net.apply(f"rule {rule}: drop if udp", mode=mode)
            wait_until(
                lambda rule=rule: (
                    net.inject(QUERY) or rule in {e.rule for e in sampling.follow(SECOND // 10)}
                )
            )
    assert saved(net.host, "nft") == []


@kernel
def test_only_the_named_interface_is_sampled(net, mode):
    net.host.ip("link add eth1 address 02:00:00:00:00:02 up type veth peer name far")
    net.host.ip("link set far up")
    net.apply(POLICY, ["eth0", "eth1"], mode=mode, allow_approximate=True)
    far = net.host.packet_socket("far")
    with session(net) as one, session(net, "eth0", "eth1") as both:
        for frame in [frame_of(QUERY)] * 5000:
            far.send(frame)
        net.inject(*[NEEDLE] * 20)
        found, together = (ours(each.follow(SECOND // 10)) for each in (one, both))
    assert [(each.interface, each.rule, each.weight) for each in found] == [
        ("eth0", "deep", 1)
    ] * 20
    assert {(each.interface, each.rule) for each in together} == {("eth0", "deep"), ("eth1", "dns")}


@kernel
def test_a_frame_that_is_answered_is_sampled_as_it_arrived(net):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    net.host.socket(HOST4, socket.SOCK_STREAM, 80).listen()
    net.apply("rule web: syncookie if tcp and dport == 80")
    syn = frame_of(f"tcp 198.18.0.1:4000 > {HOST4}:80 syn")
    with session(net) as sampling:
        net.inject(syn)
        found = ours(sampling.follow(SECOND // 10))
    assert [(each.frame, each.verdict, each.rule) for each in found] == [(syn, "pass", "web")]
    assert net.status().syncookies.sent == {80: 1}


@kernel
def test_an_interrupt_prints_the_summary_and_the_capture_replays(net, tmp_path):
    net.apply(POLICY)
    sampler = started(net, "--for", "1m", "--pcap", capture := tmp_path / "sample.pcap")
    net.inject(QUERY, NEEDLE, SYN)
    wait_until(lambda: frame_of(SYN) in capture.read_bytes())
    sampler.send_signal(signal.SIGINT)
    said, _ = sampler.communicate(timeout=10)
    assert sampler.returncode == 0
    starts = {line.split("  ")[0] for line in said.splitlines()}
    assert {"drop dns", "udp 53", "tcp 4000", "2001:db8:5::/48", "100", "syn"} <= starts
    assert {"dns", "deep"} <= {each.rule for each in xdpp.replay(tmp_path / "live.xdpp", capture)}
    with capture.open("rb") as stream:
        dump = subprocess.run(["tcpdump", "-nr", "-"], stdin=stream, capture_output=True, text=True)
    assert f"198.18.0.1.4000 > {HOST4}.53" in dump.stdout


@kernel
def test_top_and_sample_run_together(net, mode):
    net.apply(POLICY, mode=mode, allow_approximate=True)
    with flooding(net, QUERY):
        sampler = started(net, "--for", "1s", "--format", "json")
        top = net.host.xdpp("top", "--dev", "eth0", "--once", "--format", "json").stdout
        summary = json.loads(sampler.communicate(timeout=10)[0])
    counted = next(each for each in json.loads(top)["rules"] if each["name"] == "dns")
    assert json.loads(top)["traffic"]["rules"][0]["packets_per_second"] == pytest.approx(
        counted["packets_per_second"], rel=0.4
    )
    port = summary["destination_ports"][0]
    assert (port["protocol"], port["port"], port["dropped_share"]) == ("udp", 53, 1)
    assert port["bits_per_second"] == pytest.approx(800 * port["packets_per_second"])


@kernel
@pytest.mark.slow
def test_netfilter_stops_sampling_when_its_reader_is_killed(net, variant):
    def copied():
        table = net.host.run(f"iptables-{variant}-save", "-c", "-t", "raw").stdout
        return [line for line in table.splitlines() if "take0 -j NFLOG" in line]

    net.apply(POLICY, mode="iptables", allow_approximate=True)
    bare, sampler = saved(net.host, variant), started(net, "--for", "1m")
    sampler.kill()
    time.sleep(3.2)
    before = copied()
    net.inject(QUERY)
    wait_until(lambda: net.packets("dns") == 1)
    assert copied() == before != []
    net.host.xdpp("sample", "--dev", "eth0", "--for", "100ms")
    assert (saved(net.host, variant), net.packets("dns")) == (bare, 1)
    started(net, "--for", "1m").kill()
    net.host.xdpp("detach", "--dev", "eth0")
    assert saved(net.host, variant) == []


@kernel
@pytest.mark.slow
def test_a_reader_that_was_stopped_leaves_the_gap_out(net, mode):
    net.apply(POLICY, mode=mode, allow_approximate=True)
    with session(net) as sampling, flooding(net, QUERY):
        list(sampling.follow(SECOND // 2))
        time.sleep(4)
        assert list(sampling.follow(2 * SECOND))
        assert 1 < sampling.seconds["eth0"] < 3


@kernel
def test_what_cannot_be_sampled_says_why(net):
    def refusal(*arguments):
        result = net.host.xdpp("sample", "--dev", "eth0", *arguments, check=False)
        assert (result.returncode, result.stdout) == (2, "")
        return result.stderr

    assert "has no xdpp policy" in refusal()
    net.apply(POLICY, mode="iptables", allow_approximate=True)
    assert "eth0 can be sampled" in net.host.xdpp("doctor", "--dev", "eth0", check=False).stdout
    assert "name of a file" in refusal("--pcap", "-")
    assert "No such file" in refusal("--pcap", "/missing/sample.pcap")
    with session(net), session(net), pytest.raises(XdppError, match="has 2 samplers"):
        list(collect(["eth0"], SECOND))


def test_rates_are_weights_over_each_interfaces_own_time():
    query, tally = frame_of(QUERY), Tally()
    tally.add(Sample(0, "eth0", query, len(query), 30, "drop", "dns"))
    tally.add(Sample(0, "eth1", query, len(query), 5, "pass", "default"))
    tally.add(Sample(0, "eth1", query[:20], 20, 1, "drop", "malformed"))
    summary = tally.summary({"eth0": 2, "eth1": 1}, most_rows=2).to_json()
    assert (summary["samples"], summary["packets_per_second"]) == (3, 21)
    rates = {"packets_per_second": 20, "bits_per_second": 16_000, "dropped_share": 0.75}
    assert summary["sources"] == [{"prefix": "198.18.0.0/24", "samples": 2} | rates]
    assert [each["rule"] for each in summary["rules"]] == ["dns", "default"]
    assert [each["protocol"] for each in summary["protocols"]] == ["udp", "malformed"]
