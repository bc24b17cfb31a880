"""Policies that strain clang and the verifier."""

from random import Random

import pytest

from tests.support import large
from tests.support.files import EXAMPLES, policy_of, unreviewed
from tests.support.network import frame_of
from tests.support.properties import assert_same_on_frames, assert_same_over_time
from xdpp.commands import policy as policies
from xdpp.commands.engines import XdpEngine
from xdpp.model.prefix import Family

pytestmark = pytest.mark.kernel


@pytest.mark.slow
@pytest.mark.parametrize("name", large.STATELESS)
def test_a_large_policy_loads_and_agrees(name):
    policy = policy_of(large.STATELESS[name]())
    assert_same_on_frames(policy, XdpEngine(policy), seed=1, count=150)


@pytest.mark.slow
@pytest.mark.parametrize("text", [large.many_meters, large.tables_in_one_chunk])
def test_a_large_stateful_policy_loads_and_agrees(text):
    policy = unreviewed(text())
    assert_same_over_time(policy, XdpEngine(policy), seed=1)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_agrees(path):
    policy = policies.checked(path).policy
    assert_same_over_time(policy, XdpEngine(policy), seed=1, bursts=300)


@pytest.mark.parametrize(
    ("widths", "structure"),
    [
        ([1, 2, 3, 17], "a hash table of /28s"),
        ([256, 512, 2**16], "a bitmap of /24s"),
        (
            [1] * 30 + [5, 256, 300, 600],
            "a bitmap of /24s and a hash table of /28s",
        ),
        ([100, 200], "a sorted array"),
    ],
)
def test_each_shape_of_large_ipv4_set_is_exact(widths, structure):
    random, spans = Random(1), [(0, widths[0] - 1), (2**32 - widths[0], 2**32 - 1)]
    for start in random.sample(range(2**10, 2**32 - 2**17, 2**10), 4000):
        width = random.choice(widths)
        start += random.randrange(256) * bool(width % 256)
        spans.append((start, start + width - 1))
    listed = "".join(f"{Family.IPV4.format(a)}-{Family.IPV4.format(b)}\n" for a, b in spans)
    policy = policy_of('set s = file "list"\nrule listed: drop if src in s', list=listed)
    engine, frame = XdpEngine(policy), frame_of("gre 198.18.0.1 > 198.18.0.2")
    assert engine.sandbox.instance.manifest.summary["sets"][0]["structure"].startswith(structure)
    edges = {(end + step) % 2**32 for span in spans for end in span for step in (-1, 0, 1)}
    # An address that differs only in high bits is the one that a sloppy hash would mistake.
    for address in edges | {first ^ 1 << random.randrange(16, 32) for first, _ in spans}:
        outcome = engine.run(frame[:26] + address.to_bytes(4) + frame[30:])
        assert (outcome.rule == "listed") == (address in policy.sets["s"].ipv4), address


@pytest.mark.parametrize("family", Family)
@pytest.mark.parametrize("count", [7, 8, 33, 257, 1900, 5000])
def test_every_edge_of_a_table_is_right(family, count):
    random, top = Random(count), 2**family.bits - 1
    # Some crowd one stretch, some lie far apart, and two sit at the very ends.
    hosts = {random.getrandbits(random.choice([12, 20, family.bits])) for _ in range(count)} | {
        0,
        top,
    }
    members = ", ".join(map(family.format, hosts))
    engine = XdpEngine(policy_of(f"rule listed: drop if src in {{ {members} }}"))
    frame = frame_of(f"gre {family.format(1)} > {family.format(1)}")
    start, size = (26, 4) if family is Family.IPV4 else (22, 16)
    for address in {min(max(host + step, 0), top) for host in hosts for step in (-1, 0, 1)}:
        outcome = engine.run(frame[:start] + address.to_bytes(size) + frame[start + size :])
        assert (outcome.rule == "listed") == (address in hosts), family.format(address)
