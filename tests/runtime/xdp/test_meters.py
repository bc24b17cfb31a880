"""Meters under overflow, under races and on the real clock."""

import os
import socket
import struct
import threading
import time
from random import Random

import pytest

from bench import traffic
from bench.harness import Feeder, Subject
from bench.subjects import load_policy
from tests.support.files import policy_of
from tests.support.network import CLIENTS4, HOST4, drain, frame_of, wait_until
from xdpp.commands.engines import ReferenceEngine, XdpEngine
from xdpp.model.prefix import Family
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.xdp.counters import read_counters

pytestmark = pytest.mark.kernel

PACKET = "udp 198.18.0.1:4000 > 203.0.113.1:53 length 100"


def on_two_cpus(work):
    cpus = sorted(os.sched_getaffinity(0))
    assert len(cpus) > 1, "this test needs two CPUs"
    start = threading.Barrier(2)

    def pinned(cpu):
        os.sched_setaffinity(0, {cpu})
        start.wait()
        work()

    threads = [threading.Thread(target=pinned, args=(cpu,)) for cpu in cpus[:2]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


@pytest.mark.parametrize("meter", ["1/h burst 3 per src", "2 ports in 1h per src"])
def test_an_overflowing_table_only_forgives(meter):
    policy = policy_of(f"rule limit: drop over {meter} track 16")
    kernel, reference, random = XdpEngine(policy), ReferenceEngine(policy), Random(1)
    forgiven = dropped = 0
    for _ in range(6000):
        source = int(random.paretovariate(0.3)) % 600
        frame = frame_of(
            f"udp 198.18.{source // 256}.{source % 256}:9 > {HOST4}:{random.randint(1, 9)}"
        )
        got, exact = kernel.run(frame).verdict, reference.run(frame).verdict
        assert got in (exact, "pass")
        forgiven += got != exact
        dropped += got == "drop"
    assert dropped > forgiven > 0
    assert kernel.sandbox.counters()["limit"].evictions > 0


def test_keys_up_to_half_of_track_are_all_remembered():
    engine = XdpEngine(policy_of("rule limit: drop over 1/h per src track 8192"))
    frame = frame_of(PACKET)
    frames = [frame[:28] + struct.pack("!H", source) + frame[30:] for source in range(4096)]
    assert {engine.run(each).verdict for each in frames} == {"pass"}
    assert {engine.run(each).verdict for each in frames} == {"drop"}


def test_a_heavy_source_stays_limited_while_a_million_spoofed_ones_go_by():
    engine = XdpEngine(policy_of("rule limit: drop over 100/s burst 200 per src"))
    heavy = 0xC6120001
    for _ in range(200):
        assert engine.run(frame_of(PACKET)).verdict == "pass"
    sources = Random(1).sample(range(1 << 24, 100 << 24), traffic.SAMPLES)
    sources[::500_000] = [heavy] * 3  # long after the table has turned over
    verdicts = bytes(traffic.DROP if source == heavy else traffic.PASS for source in sources)
    flood = traffic.from_sources(Family.IPV4, sources, verdicts)
    feeder = Feeder(flood, Subject(engine.sandbox.instance.program), is_checking=True)
    feeder.run_round()
    assert feeder.wrong_share() == 0
    assert engine.run(frame_of(PACKET)).verdict == "drop"
    assert engine.run(frame_of("udp 198.18.0.2:4000 > 203.0.113.1:53")).verdict == "pass"
    assert engine.sandbox.counters()["limit"].evictions > 900_000


@pytest.mark.parametrize("keys", ["", "per src", "per src, dst, sport, dport"])
def test_racing_cpus_share_one_burst(keys):
    engine = XdpEngine(policy_of(f"rule limit: drop over 1/s burst 2000000 {keys}"))
    engine.run(frame := frame_of(PACKET))
    on_two_cpus(lambda: engine.sandbox.instance.program.run(frame, 2_000_000))
    assert 2_000_000 <= engine.counters()["default"][0] <= 2_100_000


@pytest.mark.parametrize(
    ("meter", "rate", "burst"),
    [
        ("200000/s", 200_000, 200_000),
        ("200000/s burst 90000 per src", 200_000, 90_000),  # on the precise clock
        ("160mbit/s per src", 200_000, 200_000),
    ],
)
def test_two_cpus_on_the_real_clock_stay_within_five_percent(meter, rate, burst):
    instance, frame = load_policy(f"rule limit: drop over {meter}"), frame_of(PACKET)
    runs = []

    def flood():
        end = time.monotonic() + 1.5
        while (before := time.monotonic()) < end:
            instance.program.run(frame, 20_000)
            runs.append((before, time.monotonic()))

    on_two_cpus(flood)
    starts, ends = zip(*runs, strict=True)
    shortest, longest = max(starts) - min(ends), max(ends) - min(starts)
    passed = read_counters(instance)[-1].packets
    assert burst + rate * shortest <= passed <= 1.05 * (burst + rate * longest)


@pytest.mark.parametrize(
    ("meter", "length", "burst", "refill"),
    [
        ("1/d burst 3000", 100, 3000, 86400 * SECOND),
        ("148800000/s burst 50", 100, 50, 7),
        ("100gbit/s burst 150kbyte", 1500, 100, 120),
        ("1byte/d burst 9kbyte", 3000, 3, 3000 * 86400 * SECOND),
    ],
)
def test_the_slowest_and_fastest_rates_are_exact(meter, length, burst, refill):
    policy = policy_of(f"rule limit: drop over {meter} per src")
    frame = frame_of(f"udp 198.18.0.1:4000 > 203.0.113.1:53 length {length}")
    for engine in (ReferenceEngine(policy), XdpEngine(policy)):
        assert [engine.run(frame).verdict for _ in range(burst + 1)] == ["pass"] * burst + ["drop"]
        engine.wait(refill * 3 // 4)
        assert engine.run(frame).verdict == "drop"
        engine.wait(refill - refill * 3 // 4)
        assert [engine.run(frame).verdict for _ in range(2)] == ["pass", "drop"]


def test_the_largest_scan_threshold_is_exact():
    engine = XdpEngine(policy_of("rule scan: drop over 255 ports in 1m per src track 100"))
    probes = [
        f"{proto} 198.18.0.1:9 > {HOST4}:{port}" for port in range(128) for proto in ("tcp", "udp")
    ]
    assert {engine.run(frame_of(each)).verdict for each in probes[:255] * 2} == {"pass"}
    assert {engine.run(frame_of(each)).verdict for each in (probes[255], probes[0])} == {"drop"}


def test_of_three_senders_only_the_one_over_the_limit_loses_packets(net):
    net.apply("rule limit: drop if udp over 50/s burst 30 per src")
    server = net.host.socket(HOST4, socket.SOCK_DGRAM, 53)
    senders = [net.client.socket(address, socket.SOCK_DGRAM) for address in CLIENTS4[:3]]
    arrived = []
    for _ in range(25):
        for sender, count in zip(senders, (1, 1, 40), strict=True):
            for _ in range(count):
                sender.sendto(b"x", (HOST4, 53))
        arrived += drain(server)
    wait_until(lambda: arrived.extend(drain(server)) or len(arrived) + net.packets("limit") == 1050)
    calm, also_calm, loud = ([source for _, source in arrived].count(each) for each in CLIENTS4[:3])
    assert (calm, also_calm) == (25, 25)
    assert 30 <= loud < 500


@pytest.mark.parametrize(
    "extra", ["", "rule other: drop if tcp over 5/s per dst\n"], ids=["shared", "copied"]
)
def test_an_unchanged_meter_survives_apply_and_a_changed_one_starts_full(net, extra):
    limit = "rule limit: drop if udp over 1/h burst {} per src"
    net.apply(limit.format(1))
    assert [net.passes(CLIENTS4[0]) for _ in range(2)] == [True, False]
    net.apply(extra + "rule new: count\n" + limit.format(1))
    assert not net.passes(CLIENTS4[0])
    net.apply(limit.format(2))
    assert [net.passes(CLIENTS4[0]) for _ in range(3)] == [True, True, False]


def test_interfaces_named_together_share_a_meter(net):
    net.host.ip("link add eth1 type veth peer name far", "link set eth1 up", "link set far up")
    net.apply("rule limit: drop if udp over 1/h", ["eth0", "eth1"])
    assert net.passes(CLIENTS4[0])
    net.host.packet_socket("far").send(frame_of(PACKET))
    wait_until(lambda: net.packets("limit", "eth1") == 1)
    assert net.status().shared_with == ("eth1",)
