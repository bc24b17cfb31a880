"""`xdpp log`."""

import json
import subprocess
import sys

import pytest

import xdpp
from bench.subjects import load_policy
from tests.support.files import policy_of
from tests.support.network import HOST4, HOST6, frame_of, wait_until
from xdpp.commands.engines import XdpEngine
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.xdp.counters import read_counters

pytestmark = pytest.mark.kernel

POLICY = """
dynamic set bans
rule trial: count if dport == 53 log
rule trap: ban bans for 10m if dport == 23
rule quiet: drop if udp
"""
QUERY = f'udp 198.18.0.1:4000 > {HOST4}:53 payload "hello"'
PROBE = f"tcp [2001:db8:5::9]:4000 > [{HOST6}]:23 syn"


def test_samples_and_bans_print_as_text_and_json(net):
    net.apply(POLICY)
    net.inject(QUERY, PROBE, f"udp 198.18.0.1:4000 > {HOST4}:54")
    sample, ban = net.host.xdpp("log", "--dev", "eth0", "--for", "500ms").stdout.splitlines()
    assert sample.endswith(f"eth0 trial count: {QUERY}")
    assert ban.endswith(f"eth0 trap drop: {PROBE} (ban: 2001:db8:5::/64 is in bans for 600s)")
    net.inject(QUERY)
    event = json.loads(net.host.xdpp("log", "--dev", "eth0", "-c", "1", "--format", "json").stdout)
    assert (event["rule"], event["src"], event["dport"], event["packet"]) == (
        "trial",
        "198.18.0.1",
        53,
        QUERY,
    )


def test_the_pcap_is_read_by_replay_and_tcpdump(net, tmp_path):
    net.apply(POLICY)
    net.inject(QUERY + " length 1400", PROBE)
    net.host.xdpp(
        "log", "--dev", "eth0", "--count", "2", "--pcap", capture := tmp_path / "log.pcap"
    )
    assert [each.rule for each in xdpp.replay(tmp_path / "live.xdpp", capture)] == ["quiet", "trap"]
    with capture.open("rb") as stream:
        dump = subprocess.run(["tcpdump", "-nr", "-"], stdin=stream, capture_output=True, text=True)
    assert f"198.18.0.1.4000 > {HOST4}.53" in dump.stdout


def test_it_follows_the_policy_across_apply_and_ends_on_a_signal(net):
    net.apply(POLICY)
    command = [sys.executable, "-m", "xdpp", "log", "--dev", "eth0", "--for", "1m"]
    follower = net.host.start(*command, stdout=subprocess.PIPE, text=True)
    net.inject(QUERY)
    assert " trial " in follower.stdout.readline()
    net.apply("rule first: count if tcp\nrule renamed: drop if udp log")
    net.inject(QUERY)
    assert " renamed drop" in follower.stdout.readline()
    follower.terminate()
    assert follower.wait(10) == 0


def test_events_are_limited_in_the_kernel():
    instance = load_policy("rule all: drop log")
    instance.program.run(frame_of(QUERY), 100_000)
    counts = read_counters(instance)[3]
    assert counts.packets == 100_000
    assert 100 <= counts.packets - counts.events_skipped < 1000


def test_events_that_find_the_ring_full_are_counted():
    engine, frame = XdpEngine(policy_of("default drop log")), frame_of(QUERY)
    for _ in range(3000):
        engine.run(frame)
        engine.wait(SECOND)
    counts = engine.sandbox.counters()["default"]
    assert (counts.events_skipped, 0 < counts.events_lost < 1000) == (0, True)


def test_status_shows_what_was_skipped(net):
    net.apply(POLICY)
    net.inject(*[QUERY] * 200)
    wait_until(lambda: net.packets("quiet") == 200)
    assert "events skipped" in net.host.xdpp("status", "--dev", "eth0").stdout
