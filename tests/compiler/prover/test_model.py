"""The prover's two models: that of the machine, and that of the reference."""

import struct
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from tests.compiler.prover.support import SMALL, Kernel, build_of, prover_of
from tests.support import large
from tests.support.files import policy_of
from xdpp.commands.verify.frames import random_frame
from xdpp.compiler.prover import claim, options, terms as t
from xdpp.compiler.prover.frames import Header, IpPacket, Link
from xdpp.compiler.prover.intervals import tabulated
from xdpp.compiler.prover.solver import Solver
from xdpp.model.prefix import FAMILIES
from xdpp.reference.frames import _find_mss
from xdpp.reference.interpreter import Interpreter
from xdpp.runtime.datapaths.xdp.sandbox import some_split
from xdpp.testing.policy_text import PolicyWriter

TABLE = Random(0).randbytes(300)


def random_term(random, leaf, values, depth):
    """A term, and what it must be for each value of the leaf, by plain arithmetic."""
    width = leaf.width
    if depth == 0:
        number = random.choice([0, 1, 3, 8, 0xF0, 255, t.ones(width), random.getrandbits(width)])
        return random.choice([(leaf, values), (t.constant(number, width), [number] * len(values))])
    (a, left), (b, right) = (random_term(random, leaf, values, depth - 1) for _ in "ab")
    pairs, low = list(zip(left, right, strict=True)), random.randrange(width - 1)
    made = {
        op: (lambda op=op: t.binary(op, a, b), [t.ARITHMETIC[op](x, y, width) for x, y in pairs])
        for op in t.ARITHMETIC
    }
    made["least"] = lambda: t.choice(t.below(a, b), a, b), list(map(min, pairs))
    made["same"] = lambda: t.widened(t.equal(a, b), width), [x == y for x, y in pairs]
    made["bits"] = lambda: t.widened(t.bits(a, low, 2), width), [x >> low & 3 for x in left]
    made["turn"] = (
        lambda: t.joined([t.bits(a, 1, width - 1), t.bits(b, 0, 1)]),
        [x >> 1 | y << width - 1 for x, y in pairs],
    )
    made["load"] = (
        lambda: t.widened(t.loaded(TABLE, t.widened(a, 64), 8), width),
        [TABLE[x] if x < len(TABLE) else 0 for x in left],
    )
    make, wanted = made[random.choice(list(made))]
    return make(), [each & t.ones(width) for each in wanted]


@settings(max_examples=120)
@given(st.integers())
@pytest.mark.slow
def test_terms_their_intervals_and_the_solver_all_keep_to_arithmetic(seed):
    random, key, values = Random(seed), t.variable("key", 12, t.FIRST_KEY), range(2**12)
    term, wanted = random_term(random, key, list(values), random.randint(1, 3))
    assert max(wanted) <= term.most
    starts, found = tabulated(term, key)
    assert np.repeat(found, np.diff([*starts, 2**12])).tolist() == wanted
    for value in random.sample(values, 3):
        assert t.value_of(term, {key: value}) == wanted[value]
        if not term.inputs & t.TABLE:
            assert not Solver().model(t.equal(key, value), t.negation(t.equal(term, wanted[value])))


@pytest.mark.kernel
@pytest.mark.parametrize("seed", [*range(4), "small", "tables", "searches"])
def test_the_model_of_the_machine_agrees_with_the_kernel(seed):
    texts = {"small": SMALL, "tables": large.many_rules(200), "searches": large.many_searches(40)}
    build = build_of(texts.get(seed) or PolicyWriter(Random(seed)).policy(8))
    prover, kernel, random = prover_of(build), Kernel(build), Random(seed)
    for frame in (random_frame(build.policy, random)[:3000] for _ in range(60)):
        if len(frame) >= 14:
            split = some_split(frame)
            assert prover.run(frame, split) == kernel.run(frame, split), frame.hex()


def search_for_mss(data):
    """By the prover's own step: where its value is, or None."""
    at = 0
    while True:
        pair = [t.constant(each, 8) for each in data[at : at + 2].ljust(2, b"\0")]
        step = options._step(Header(t.constant(at), pair, t.TRUE), t.constant(len(data)))
        is_mss, goes_on, following = (each.detail for each in step)
        if not goes_on:
            return at + 2 if is_mss else None
        at = following


@settings(max_examples=300)
@given(st.lists(st.sampled_from([0, 1, 1, 1, 2, 2, 3, 4, 4, 9]), max_size=12).map(bytes))
def test_its_step_over_an_option_is_the_reference_s(data):
    at = search_for_mss(data)
    assert (at and struct.unpack_from("!H", data, at)[0]) == _find_mss(data)


def valuation(link, packet, frame):
    """Each variable as it is in the frame."""
    known = {link.size.args[0]: len(frame)}
    for header in [*link.headers, *packet.headers]:
        if header is packet.mss:
            first, end = (
                t.value_of(e.offset, dict(known)) for e in (packet.transport, packet.payload)
            )
            at = search_for_mss(frame[first + 20 : end])
            free = [e for e in t.inside([header.is_there], known) if e.op == "variable"]
            known |= {each: (at or 2) - 2 if each.width > 1 else bool(at) for each in free}
        start = t.value_of(header.offset, dict(known))
        for byte, value in zip(header.data, frame[start:].ljust(256, b"\0"), strict=False):
            if byte.op == "bits":
                known[byte.args[0]] = known.get(byte.args[0], 0) | value << byte.detail
            else:
                known[byte] = value
    start, end = (t.value_of(each, dict(known)) for each in (packet.payload.offset, packet.end))
    for test, header in packet.texts.items():
        at = (frame.lower() if test.nocase else frame).find(test.text, start, end)
        free = [e for e in t.inside([header.is_there], known) if e.op == "variable"]
        is_near = 0 <= at - start < test.within
        known |= {each: is_near * (at - start if each.width > 1 else 1) for each in free}
    return known


@settings(max_examples=25)
@given(st.integers())
def test_the_formula_for_the_reference_agrees_with_the_interpreter(seed):
    random, link = Random(seed), Link()
    policy = policy_of(PolicyWriter(random).policy(8))
    packets = [IpPacket(link, family) for family in FAMILIES]
    formulas = [
        claim.possible_deciders(policy, lambda test, p=p: claim.judged(p, test)) for p in packets
    ]
    for frame in (random_frame(policy, random) for _ in range(40)):
        found = [
            "non-ip"
            if t.value_of(link.is_whole, valuation(link, packets[0], frame))
            else "malformed"
        ]
        for packet, deciders in zip(packets, formulas, strict=True):
            known = valuation(link, packet, frame)
            if t.value_of(link.carries(packet.family), known):
                pairs = zip(policy.rules, deciders, strict=True)
                found = [rule.name for rule, decides in pairs if t.value_of(decides, known)]
                found = found if t.value_of(packet.is_well_formed, known) else ["malformed"]
        assert found == [Interpreter(policy).run_frame(frame).rule], frame.hex()
