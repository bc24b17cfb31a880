from dataclasses import replace
from random import Random

import pytest

from tests.support.analysis import FEED, SAMPLE, TANGLE, read
from xdpp.compiler.equivalence.translation_validation import find_fault
from xdpp.compiler.passes import optimize
from xdpp.compiler.pipeline import optimized_program
from xdpp.compiler.symbolic import bdd, box_index
from xdpp.compiler.symbolic.reachability import Reachability
from xdpp.compiler.symbolic.space import Space
from xdpp.model.conditions import TRUE, Not, conjuncts
from xdpp.model.prefix import Family
from xdpp.model.printer import format_rule
from xdpp.model.program import map_conditions

FAULTS = {
    "loses a test": lambda rules: map_conditions(rules, lambda c: (*conjuncts(c), TRUE)[0]),
    "negates": lambda rules: (*map_conditions(rules[:-1], Not), rules[-1]),
    "loses a count": lambda rules: tuple(rule for rule in rules if rule.action.verdict),
    "loses a log": lambda rules: tuple(replace(rule, log=False) for rule in rules),
    "loses a meter": lambda rules: tuple(replace(rule, meter=None) for rule in rules),
    "loses the default": lambda rules: rules[:-1],
    "reorders": lambda rules: (*rules[-2::-1], rules[-1]),
}


def ipv4_rules(text):
    program = optimized_program(read(text))
    assert program.note is None
    return [format_rule(rule) for rule in program.rules[Family.IPV4]]


def test_dead_rules_and_tests_go():
    text = """
        rule a: drop if ttl < 5
        rule b: pass if ttl >= 5 and udp
        rule c: count if dport == 53 and not tcp
        rule d: drop if udp or ttl == 9
    """
    assert ipv4_rules(text) == [
        "rule a: drop if ttl <= 4",
        "rule b: pass if udp",
        "rule d: drop if ttl == 9",
        "default pass",
    ]


def test_a_meter_hides_nothing_below_it():
    text = "rule a: drop if udp over 5/s\nrule b: drop if udp"
    assert ipv4_rules(text)[1] == "rule b: drop if udp"


@pytest.mark.parametrize("fault", FAULTS)
def test_the_proof_catches_a_planted_fault(fault, monkeypatch):
    policy = read("rule seen: count if udp\n" + SAMPLE, **FEED)
    assert optimized_program(policy).note is None
    monkeypatch.setattr(optimize, "share_tests", FAULTS[fault])
    program = optimized_program(policy)
    assert "a bug in xdpp" in program.note
    assert program.rules == optimize.unoptimized(policy).rules


def test_a_rule_may_vanish_only_from_the_other_family():
    policy = read("rule a: drop if src in 192.0.2.0/24 and tcp")
    program = optimize.optimize(policy)
    assert find_fault(policy, program) is None
    program.rules[Family.IPV4] = program.rules[Family.IPV4][-1:]
    assert "rule `a` differs for tcp 192.0.2." in find_fault(policy, program)


def test_an_unchanged_rule_is_proved_without_diagrams(monkeypatch):
    monkeypatch.setattr(bdd, "MOST_NODES", 2**17)
    program = optimized_program(read(f"rule a: drop if {TANGLE}"))
    assert program.note.startswith("only partly optimized")
    assert program.rules != optimize.unoptimized(program.policy).rules


@pytest.mark.parametrize("most_bits", [2**9, 2**27])
def test_the_index_misses_no_rule(most_bits, monkeypatch):
    monkeypatch.setattr(box_index, "_MOST_BITS", most_bits)
    random = Random(1)

    def condition(depth):
        if depth:
            word = random.choice([" and ", " and ", " or ", " and not "])
            return f"({condition(depth - 1)}{word}{condition(depth - 1)})"
        low, high = sorted(random.sample(range(256), 2))
        tests = [f"src in 10.0.0.{low}-10.0.0.{high}", f"dst in ::{low:x}-::{high:x}"]
        return random.choice([*tests, f"dport in {low}-{high}", f"ttl > {low}", "tcp", "ipv6"])

    rules = read("".join(f"rule r{n}: drop if {condition(n % 3)}\n" for n in range(150))).rules
    space = Space(rule.condition for rule in rules)
    reach = Reachability.of(space, rules)

    def scanned(packets):
        return [n for n, matches in enumerate(reach.matches) if bdd.meet(packets, matches)]

    for index, packets in enumerate(reach.matches):
        assert list(reach.sharing(index, packets)) == [n for n in scanned(packets) if n > index]
        if packets.satisfiable():
            wishes = [random.random() < 0.5 for _ in space.bdd.variables]
            point = space.bdd.point(packets, wishes)
            assert list(reach.holding(point.bits)) == scanned(point.cube)


def test_past_the_budget_the_program_is_unoptimized(monkeypatch):
    monkeypatch.setattr(bdd, "MOST_NODES", 2**17)
    policy = read(f"rule a: drop if ({TANGLE}) and ttl > 1 and ttl > 2")
    program = optimized_program(policy)
    assert "the proof of the optimizer's work ran out of budget" in program.note
    assert program.rules == optimize.unoptimized(policy).rules
