"""Policies that strain clang and the verifier."""

from random import Random

import pytest

from tests.support import large
from tests.support.files import EXAMPLES, policy_of
from tests.support.network import frame_of
from tests.support.properties import assert_same_on_frames, assert_same_over_time
from xdpp import policies
from xdpp.compiler.model.prefix import Family
from xdpp.engines import XdpEngine

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("name", large.STATELESS)
def test_a_large_policy_loads_and_agrees(name):
    policy = policy_of(large.STATELESS[name]())
    assert_same_on_frames(policy, XdpEngine(policy), seed=1, count=150)


def test_hundreds_of_meters_load_and_agree():
    policy = policy_of(large.many_meters())
    assert_same_over_time(policy, XdpEngine(policy), seed=1)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_agrees(path):
    policy = policies.checked(path).policy
    assert_same_over_time(policy, XdpEngine(policy), seed=1, bursts=300)


@pytest.mark.parametrize("family", Family)
@pytest.mark.parametrize("count", [7, 8, 33, 257, 5000])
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
