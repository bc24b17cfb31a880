"""Where boxes give an answer, it is the one that diagrams give."""

from random import Random

import pytest
from hypothesis import given, settings

from bench.rule_lists import overlapping, text_of
from tests.support.analysis import read, warnings_of
from tests.support.files import policy_of
from xdpp.compiler.lints import idle_rules
from xdpp.compiler.pipeline import optimized_program
from xdpp.compiler.symbolic import box_index, sieve
from xdpp.compiler.symbolic.questions import Questions
from xdpp.compiler.symbolic.reachability import reaches
from xdpp.testing.policy_text import policies

TESTS = [
    *("tcp", "udp", "icmp", "icmp6", "ipv4", "ipv6", "proto == 43", "proto == 0", "proto < 7"),
    *("fragment", "fragment later", "syn", "established", "reply", "length < 40", "length > 41"),
    *("src in d", "dst in d", "src == 10.0.0.1", "dst == 10.0.0.1", "src in ::/1", "tcp.mss < 9"),
    *('payload at 0 == "ab"', 'payload at 1 != "b"', 'payload at 0 == "a" mask hex "0f"'),
    "ttl in { " + " ".join(map(str, range(0, 99, 2))) + " }",
    "dport in { " + " ".join(map(str, range(1, 99, 3))) + " }",
    "sport in { 2-3 " + " ".join(map(str, range(255, 355, 2))) + " }",
]


def tangled_policy(seed):
    random = Random(seed)

    def condition(depth):
        if depth:
            word = random.choice([" and ", " and ", " or ", " and not "])
            return f"({condition(depth - 1)}{word}{condition(depth - 1)})"
        low, high = sorted(random.choices([0, 1, 2, 3, 255], k=2))
        ranges = [f"{field} in {low}-{high}" for field in ("dport", "sport", "ttl", "icmp.type")]
        return random.choice(random.choice([TESTS, ranges]))

    def rule(number):
        action = random.choice(["pass", "pass", "drop", "drop", "count"])
        end = random.choice(["", "", "", "", " log", " over 1/s per dport"])
        return f"rule r{number}: {action} if {condition(random.randrange(3))}{end}\n"

    return "dynamic set d\n" + "".join(map(rule, range(12)))


def answers_checked(policy):
    questions, answered = Questions(policy.rules), 0
    boxes, diagrams = questions.sieve, questions.diagrams
    for index, packets in enumerate(diagrams.matches):
        if sifted := boxes.sift(boxes.shapes[index], boxes.above(index)):
            answered += 1
            assert (sifted.passing is not None) == reaches(packets, diagrams.above(index))
            if sifted.passing is None:
                stopped = diagrams.space.bdd.union(diagrams.matches[n] for n in sifted.stoppers)
                assert (packets & diagrams.space.real).imp(stopped).valid()
    return answered


@settings(max_examples=100)
@given(policies(stateful=True))
@pytest.mark.slow
def test_boxes_and_diagrams_agree(text):
    answers_checked(policy_of(text))


@pytest.mark.parametrize("most_bits", [16, 2**27])
def test_they_agree_on_the_packets_that_can_exist(most_bits, monkeypatch):
    monkeypatch.setattr(box_index, "_MOST_BITS", most_bits)
    assert sum(answers_checked(read(tangled_policy(seed))) for seed in range(100)) > 500


@pytest.mark.parametrize(
    "text", [*map(tangled_policy, range(40)), text_of(overlapping(400))], ids=len
)
def test_without_boxes_the_warnings_and_the_program_are_the_same(text, monkeypatch):
    with_boxes = warnings_of(text), optimized_program(read(text))
    monkeypatch.setattr(sieve, "_STEPS_A_SEARCH", 0)
    assert (warnings_of(text), optimized_program(read(text))) == with_boxes


def test_in_a_hurry_the_same_rules_get_the_same_warnings(monkeypatch):
    def found():
        texts = [*map(tangled_policy, range(20)), text_of(overlapping(600))]
        return [[(each.code, each.span) for each in warnings_of(text)] for text in texts]

    at_leisure = found()
    monkeypatch.setattr(idle_rules, "_is_hurried", lambda *_: True)
    assert found() == at_leisure
