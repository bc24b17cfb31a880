"""The XDP program's sampling, under BPF_PROG_TEST_RUN, where frames arrive on the loopback."""

import os
import time
from collections import Counter
from dataclasses import replace

import pytest

from bench.subjects import load_policy
from tests.reference.test_frames import UDP, ipv6
from tests.support.files import policy_of
from tests.support.network import frame_of
from xdpp.commands.engines import XdpEngine
from xdpp.common.errors import XdppError
from xdpp.compiler.backends.xdp import capacity
from xdpp.compiler.backends.xdp.functions import functions_of
from xdpp.compiler.passes.optimize import optimize
from xdpp.compiler.pipeline import build_program
from xdpp.model.units import SECOND
from xdpp.reference.frames import decode
from xdpp.runtime.datapaths.xdp import samples
from xdpp.runtime.datapaths.xdp.samples import RingSamples
from xdpp.runtime.linux.interfaces import find_interface

pytestmark = pytest.mark.kernel

POLICY = "rule dns: drop if dport == 53"
QUERY, OTHER = (frame_of(f"udp 198.18.0.1:4000 > 203.0.113.1:{port}") for port in (53, 54))


@pytest.fixture
def instance():
    return load_policy(POLICY)


@pytest.fixture
def reader(instance):
    return RingSamples(instance, find_interface("lo"))


def test_a_quiet_link_is_sampled_whole(instance, reader):
    frames = [QUERY, OTHER, bytes(12) + b"\x08\x06" + bytes(28), QUERY[:30]] * 50
    for frame in frames:
        instance.program.run(frame)
    found = reader.read()
    assert [(each.frame, each.weight) for each in found] == [(frame, 1) for frame in frames]
    assert [(each.verdict, each.rule) for each in found[:4]] == [
        *(("drop", "dns"), ("pass", "default")),
        *(("pass", "non-ip"), ("drop", "malformed")),
    ]
    assert abs(found[0].time - time.time_ns()) < 5 * SECOND


def test_a_sudden_flood_is_bounded_and_its_weights_add_up(instance, reader):
    started, cpus, found = time.monotonic(), os.sched_getaffinity(0), []
    try:
        for cpu, frame, count in [(min(cpus), QUERY, 1_500_000), (max(cpus), OTHER, 500_000)] * 20:
            os.sched_setaffinity(0, {cpu})
            instance.program.run(frame, count)
            found += reader.read()
    finally:
        os.sched_setaffinity(0, cpus)
    assert len(found) < 1000 * (time.monotonic() - started) + 1000
    weights = Counter()
    for each in found:
        weights[each.rule] += each.weight
    assert weights == pytest.approx({"dns": 30e6, "default": 10e6}, rel=0.25)
    time.sleep(0.8)
    instance.program.run(QUERY, 5)
    assert [each.weight for each in reader.read()] == [1] * 5


def test_a_periodic_pattern_gets_no_favour():
    """On the replay's clock: 20,000 frames a second, in a cycle of four."""
    engine = XdpEngine(policy_of(POLICY))
    reader, weights = RingSamples(engine.sandbox.instance, find_interface("lo")), Counter()
    frames = [QUERY + bytes([place]) for place in range(4)]
    for number in range(40_000):
        engine.sandbox.now = number * 50_000
        engine.sandbox.tell(0)
        engine.sandbox.instance.program.run(frames[number % 4])
    found = reader.read()
    for each in found:
        weights[each.frame] += each.weight
    assert 2000 < len(found) < 2500
    assert weights == pytest.approx(dict.fromkeys(frames, 10_000), rel=0.25)


def test_a_jumbo_frame_keeps_all_that_a_rule_can_see(instance, reader):
    payload = bytes(range(250)) * 14
    options = bytes([17, 255, 1, 0]).ljust(2048, b"\0")
    plain = frame_of("udp 198.18.0.1:4000 > 203.0.113.1:53 length 9000")[:42] + payload * 2
    frames = plain.ljust(9014, b"x"), ipv6(60, options + UDP + payload)
    for frame in frames:
        instance.program.run(frame)
    found = reader.read()
    assert [each.frame_length for each in found] == list(map(len, frames))
    assert [decode(each.frame) for each in found] == list(map(decode, frames))
    assert len(found[0].frame) < 2000


def test_two_readers_get_the_same(instance, reader):
    other = RingSamples(instance, find_interface("lo"))
    instance.program.run(QUERY, 100_000)
    first, second = ([(e.frame, e.weight) for e in each.read()] for each in (reader, other))
    assert first == second != []


def test_another_interface_is_not_sampled(instance):
    RingSamples(instance, replace(find_interface("lo"), index=7))
    instance.program.run(QUERY, 10)
    assert samples._words(instance)[samples._HEAD] == 0


def test_the_hook_goes_off_when_the_lease_runs_out(instance, monkeypatch):
    monkeypatch.setattr(samples, "LEASE_SECONDS", 0)
    RingSamples(instance, find_interface("lo"))
    assert samples._last_lease(instance)[0]
    instance.program.run(QUERY)
    assert (samples._last_lease(instance)[0], samples._words(instance)[samples._HEAD]) == (0, 0)


def test_a_reader_that_the_ring_overtakes_says_so_and_goes_on():
    engine = XdpEngine(policy_of(POLICY))
    reader = RingSamples(engine.sandbox.instance, find_interface("lo"))
    frame = frame_of("udp 198.18.0.1:4000 > 203.0.113.1:53 length 1500")

    def arrive(count):
        for _ in range(count):
            engine.sandbox.now += 2_000_000
            engine.sandbox.tell(0)
            engine.sandbox.instance.program.run(frame)
        return [each.frame for each in reader.read()]

    since = reader.whole_since
    assert (arrive(2000), arrive(2000), reader.whole_since) == ([frame] * 2000,) * 2 + (since,)
    assert arrive(3000) == []
    assert (arrive(3), reader.whole_since > since) == ([frame] * 3, True)


def test_a_policy_with_no_room_for_the_hook_still_loads(monkeypatch):
    monkeypatch.setattr(capacity, "_MOST_FUNCTIONS", len(_functions(POLICY)) - 1)
    instance = load_policy(POLICY)
    assert instance.program.run(QUERY).action == 1
    with pytest.raises(XdppError, match="too near the kernel's limits"):
        RingSamples(instance, find_interface("lo"))


def _functions(text):
    build = build_program(optimize(policy_of(text)))
    return functions_of(build.files[build.manifest.program.object])
