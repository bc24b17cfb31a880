"""Every set of kinds of fragment, in both back ends, against the reference."""

from itertools import combinations

import pytest

from tests.reference.test_frames import UDP, extension, fragment, ipv4, ipv6
from tests.runtime.iptables.test_engine import V4, V6, extended
from tests.support.files import unreviewed
from tests.support.network import frame_of
from xdpp.commands.engines import IptablesEngine, ReferenceEngine, XdpEngine
from xdpp.compiler.backends.xdp import classifier
from xdpp.compiler.passes.optimize import optimize, unoptimized
from xdpp.compiler.pipeline import build_program

pytestmark = pytest.mark.kernel

_KINDS = ["not fragment", "fragment first", "fragment later"]
_SETS = [" or ".join(kinds) for size in (1, 2, 3) for kinds in combinations(_KINDS, size)]
_CONDITIONS = [
    form.format(each)
    for each in _SETS
    for form in ("{}", "not ({})", "({}) and udp", "({}) or dport == 53")
]
POLICY = "".join(f"rule c{n}: count if {each}\n" for n, each in enumerate(_CONDITIONS))
POLICY += "rule first: drop if fragment first and tcp\nrule later: drop if fragment later and udp"


def frames():
    bare4, bare6 = "198.18.0.1 > 203.0.113.1", "2001:db8::1 > 2001:db8::2"
    for ends, bare in ((V4, bare4), (V6, bare6)):
        packets = [f"{proto} {bare} fragment later length 99" for proto in ("udp", "tcp", 47, 51)]
        for head in (f"udp {ends}:53", f"tcp {ends}:80 syn", f"gre {bare}", f"51 {bare}"):
            packets += [f"{head} length 96", f"{head} length 96 fragment first"]
        yield from map(frame_of, packets)
        for kinds in ([60], [44], [43, 60], [44, 44]) if ends == V6 else ():  # 44 is atomic here
            yield from (extended(packet, *kinds) for packet in packets)


def last_pieces_and_others():
    """Every mix of DF, MF and an offset."""
    for bits in (0x4000, 0x6000, 0x2000, 0x2000 | 185, 0x4000 | 185, 1, 0x1000):
        yield ipv4(17, UDP, fragment=bits)
    for bits in (0, 1, 6, 8, 9, 0x8000):
        yield ipv6(44, fragment(17, bits) + UDP)
        yield ipv6(44, fragment(60, bits) + extension(17) + UDP)
        yield ipv6(44, fragment(44, 1) + fragment(17, bits) + UDP)


def all_frames():
    """The handmade frames get addresses that the raw table will see."""
    four, six = (frame_of(f"udp {ends}:53") for ends in (V4, V6))
    handmade = [
        f[:26] + four[26:34] + f[34:] if f[14] >> 4 == 4 else f[:22] + six[22:54] + f[54:]
        for f in last_pieces_and_others()
    ]
    return [*frames(), *handmade]


def test_iptables(variant):
    policy = unreviewed(POLICY)
    engine = IptablesEngine(policy, variant)
    assert set(engine.fidelity.values()) == {"exact"}
    for frame in all_frames():
        before, reference = engine.counters(), ReferenceEngine(policy)
        assert engine.run(frame) == reference.run(frame), frame.hex()
        fired = {name for name, count in engine.counters().items() if count != before.get(name)}
        assert fired == set(reference.counters()), frame.hex()


@pytest.mark.parametrize("passes", [optimize, unoptimized])
@pytest.mark.parametrize("in_tables", [False, True])
def test_xdp(monkeypatch, passes, in_tables):
    monkeypatch.setattr(classifier, "LEAST_RULES", 1 if in_tables else 999)
    monkeypatch.setattr(classifier, "LEAST_RULES_A_FIELD", 1)
    policy = unreviewed(POLICY)
    engine, reference = XdpEngine(build_program(passes(policy))), ReferenceEngine(policy)
    assert bool(engine.sandbox.instance.manifest.summary["classifiers"]) == in_tables
    for frame in all_frames():
        assert engine.run(frame) == reference.run(frame), frame.hex()
        assert engine.counters() == reference.counters(), frame.hex()
