import re
from contextlib import suppress
from dataclasses import replace
from random import Random

from hypothesis import given, settings, strategies as st

from tests.support.analysis import outcome_of, read, warnings_of
from xdpp.commands.engines import ReferenceEngine
from xdpp.commands.explain import read_packet
from xdpp.commands.verify.frames import random_frame
from xdpp.commands.verify.packets import random_packet
from xdpp.commands.verify.timelines import play, random_timeline
from xdpp.common.diagnostics import Code
from xdpp.compiler.equivalence.diff.compare import compare
from xdpp.compiler.pipeline import optimized_program
from xdpp.compiler.symbolic.bdd import meet
from xdpp.compiler.symbolic.space import Space
from xdpp.model.conditions import And, In, IsFamily, Not, Or, Payload, map_children
from xdpp.model.fields import DPORT, FRAGMENT, ICMP6_TYPE, ICMP_TYPE, LENGTH, PROTO, TCP_MSS
from xdpp.model.printer import format_packet
from xdpp.model.ranges import Ranges
from xdpp.reference.frames import MalformedFrame, decode
from xdpp.reference.interpreter import Interpreter
from xdpp.testing.policy_text import PolicyWriter

seeds = st.integers(0, 2**32)


def random_text(random, stateful):
    return PolicyWriter(random, stateful).policy(8)


def rewritten(condition, random):
    """De Morgan's laws, shuffled terms and split ranges."""
    condition = map_children(condition, lambda child: rewritten(child, random))
    if isinstance(condition, In) and condition.values:
        field, values = condition.field, condition.values
        low = Ranges.span(0, random.randint(values.first, values.last))
        return Or((In(field, values - low), In(field, values & low)))
    if isinstance(condition, And | Or):
        terms = random.sample(condition.terms, len(condition.terms))
        return Not((Or if isinstance(condition, And) else And)(tuple(map(Not, terms))))
    return condition


def mutated(text, random, stateful):
    lines = text.split("\n")
    rules = [n for n, line in enumerate(lines) if line.startswith("rule")]
    one, other = random.choice(rules), random.choice(rules)
    match random.randrange(5):
        case 0:
            del lines[one]
        case 1:
            lines[one], lines[other] = lines[other], lines[one]
        case 2:
            lines[one] = lines[one].replace(" and ", " or ", 1).replace(" < ", " <= ", 1)
        case 3:
            lines[one] = re.sub(r" (not )?in (?=[a{])", " not in ", lines[one], count=1)
        case 4:
            lines.insert(one, PolicyWriter(random, stateful).rule("extra"))
    return "\n".join(lines)


@settings(max_examples=50)
@given(seeds)
def test_a_rewrite_that_keeps_the_meaning_is_equivalent(seed):
    random = Random(seed)
    policy = read(random_text(random, stateful=True))
    rules = []
    for rule in policy.rules:
        condition = rewritten(rule.condition, random)
        if rule.always_decides:  # as two rules, of which the second takes what the first leaves
            part = And((condition, random.choice(policy.rules).condition))
            rules.append(replace(rule, name=f"part-{rule.name}", condition=part))
        rules.append(replace(rule, name=f"new-{rule.name}", condition=condition))
    assert compare(policy, replace(policy, rules=tuple(rules))).equivalent is True


@settings(max_examples=70)
@given(seeds)
def test_diff_finds_each_change_of_verdict_and_its_examples_really_differ(seed):
    random = Random(seed)
    text = random_text(random, stateful=False)
    old, new = read(text), read(mutated(text, random, stateful=False))
    changes = compare(old, new).changes
    for change in changes:
        assert format_packet(read_packet(change.example)) == change.example
        assert outcome_of(old, change.example) == (change.old.verdict, change.old.rule)
        assert outcome_of(new, change.example) == (change.new.verdict, change.new.rule)
        assert change.old.verdict != change.new.verdict
    pairs = {(change.old.rule, change.new.rule) for change in changes}
    for _ in range(200):
        packet = random_packet(random.choice([old, new]), random)
        was, now = Interpreter(old).run(packet), Interpreter(new).run(packet)
        assert was.verdict == now.verdict or (was.rule, now.rule) in pairs


@settings(max_examples=50)
@given(seeds)
def test_equivalent_policies_with_state_agree_over_time(seed):
    random = Random(seed)
    text = random_text(random, stateful=True)
    old, new = read(text), read(mutated(text, random, stateful=True))
    result = compare(old, new)
    assert result.complete
    if result.equivalent:
        steps = random_timeline(random.choice([old, new]), random, 60)
        assert verdicts(old, steps) == verdicts(new, steps)


def verdicts(policy, steps):
    return [outcome.verdict for outcome in play(ReferenceEngine(policy), steps)]


@settings(max_examples=50)
@given(seeds)
def test_the_optimizer_is_proved_right(seed):
    assert optimized_program(read(random_text(Random(seed), stateful=True))).note is None


@settings(max_examples=40)
@given(seeds)
def test_the_rules_that_are_called_idle_can_all_go(seed):
    text = random_text(Random(seed), stateful=True)
    idle = (Code.NEVER_FIRES, Code.CHANGES_NOTHING)
    spans = {found.span for found in warnings_of(text) if found.code in idle}
    policy = read(text)
    rest = tuple(rule for rule in policy.rules if rule.span not in spans)
    assert compare(policy, replace(policy, rules=rest)).equivalent is True


@settings(max_examples=30)
@given(seeds)
def test_every_frame_that_can_be_read_is_in_the_universe(seed):
    random = Random(seed)
    policy = read(random_text(random, stateful=False))
    packets = []
    for _ in range(60):
        with suppress(MalformedFrame):
            packets += filter(None, [decode(random_frame(policy, random))])
    shapes = [shape_of(packet) for packet in packets]
    space = Space(shapes)
    assert shapes
    assert all(meet(space.of(shape), space.real) for shape in shapes)


def shape_of(packet):
    """All that bears on whether a packet can exist."""
    terms = [IsFamily(packet.family)]
    for field in (FRAGMENT, PROTO, LENGTH, DPORT, TCP_MSS, ICMP_TYPE, ICMP6_TYPE):
        value = field.read(packet)
        terms.append(Not(In(field, field.domain)) if value is None else In(field, Ranges.of(value)))
    if packet.payload:
        terms.append(Payload(len(packet.payload) - 1, packet.payload[-1:], b"\xff"))
    return And(tuple(terms))
