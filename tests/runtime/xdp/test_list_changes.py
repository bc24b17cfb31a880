"""A changed list needs no run of clang, and the object that is linked for it is exact."""

from random import Random

import pytest

import xdpp
from tests.support.files import policy_of
from tests.support.network import frame_of
from xdpp.commands.engines import ReferenceEngine, XdpEngine
from xdpp.compiler.passes.optimize import optimize
from xdpp.compiler.pipeline import build_program
from xdpp.model.prefix import Family, Prefix

pytestmark = pytest.mark.kernel

ALONE = 'set a = file "a"\nrule a: drop if src in a'
POLICIES = {
    "alone": ALONE,
    "combined": """
        set raw = file "a"
        set a = raw except { 198.18.0.0/28 }
        rule a: drop if gre and (src in a or src == 192.0.2.1)
        rule again: count if dst in a and ttl > 1
    """.replace("gre", "proto == gre"),
    "beside another": ALONE + '\nset b = file "b"\nrule b: pass if src in b',
    "among many rules": "".join(
        f"rule r{n}: drop if ttl == {n + 25} {'and src in a' * (n == 39)} log\n" for n in range(99)
    )
    + 'set a = file "a"',
}
# For each family: how many prefixes, from how many bits of the address, and their lengths.
SHAPES = [
    ((1, 32, [32]), (1, 128, [48])),
    ((40, 32, [8, 16, 32]), (40, 128, [128])),
    ((900, 14, [32]), (900, 100, [48, 56])),
    ((3000, 32, [32, 24]), (3000, 128, [64, 128])),
    ((3000, 32, [24]), (5, 128, [20])),
    ((3000, 32, [25]), (5, 8, [128])),
]


def prefixes_of(shape):
    random = Random(1)
    return [
        Prefix.around(
            family, random.getrandbits(bits) | 1 << family.bits - 1, random.choice(lengths)
        )
        for family, (count, bits, lengths) in zip(Family, shape, strict=True)
        for _ in range(count)
    ]


@pytest.mark.parametrize("name", POLICIES)
@pytest.mark.slow
def test_one_object_serves_for_every_shape_of_list(name, monkeypatch):
    builds = []
    for shape in SHAPES:
        prefixes = prefixes_of(shape)
        policy = policy_of(POLICIES[name], a="\n".join(map(str, prefixes)), b="10.0.0.1\n::5")
        builds.append(build_program(optimize(policy), earlier=lambda *_: builds[-1:]))
        monkeypatch.setenv("XDPP_CLANG", "no-such-program")
        engine, reference = XdpEngine(builds[-1]), ReferenceEngine(policy)
        for family, first, last in (each.range for each in Random(1).choices(prefixes, k=100)):
            for address in map(
                family.format, (first - 1, first, last, min(last + 1, 2**family.bits - 1))
            ):
                frame = frame_of(f"gre {address} > {address}")
                assert engine.run(frame) == reference.run(frame)
        assert engine.counters() == reference.counters()
    monkeypatch.delenv("XDPP_CLANG")
    assert builds[-1] == build_program(optimize(policy))


def test_apply_takes_the_object_of_the_running_policy(net, tmp_path, monkeypatch):
    text = f'set a = file "{tmp_path}/a"\nrule a: drop if src in a\nrule back: pass if reply'
    (tmp_path / "a").write_text("198.18.0.1\n")
    net.apply(text)
    monkeypatch.setenv("XDPP_CLANG", "no-such-program")
    (tmp_path / "a").write_text("".join(f"198.19.{n}.7\n" for n in range(200)))
    net.apply(text)
    assert (net.passes("198.18.0.1"), net.passes("198.19.9.7")) == (True, False)
    with pytest.raises(xdpp.XdppError, match="no-such-program"):
        net.apply(text + " log")
