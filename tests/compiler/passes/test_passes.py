"""The optimizer keeps each packet's rule and every counter."""

from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, settings, strategies as st

from tests.support.files import policy_of
from tests.support.properties import (
    assert_same_on_frames,
    assert_same_over_time,
    optimized_engine,
    optimizer_keeps_meaning,
)
from xdpp.commands.engines import ReferenceEngine
from xdpp.compiler.passes import optimize
from xdpp.model.conditions import In, Not, map_children
from xdpp.model.prefix import Family
from xdpp.model.printer import format_rule
from xdpp.model.program import map_conditions
from xdpp.testing.policy_text import PolicyWriter, policies

BIG = "set big = { " + " ".join(f"10.0.{n}.1" for n in range(20)) + " }\n"


@settings(max_examples=150)
@given(policies(), st.integers())
def test_optimized_equals_unoptimized(text, seed):
    optimizer_keeps_meaning(text, seed)


@settings(max_examples=60)
@given(policies(stateful=True), st.integers())
def test_optimized_equals_unoptimized_over_time(text, seed):
    policy = policy_of(text)
    assert_same_over_time(policy, optimized_engine(policy), seed, bursts=40)


@settings(max_examples=40)
@given(policies(stateful=True), st.integers())
@pytest.mark.slow
def test_printed_rules_mean_the_same(text, seed):
    policy = policy_of(text)
    sets = "".join(line for line in text.splitlines(True) if line.startswith(("set", "dynamic")))
    printed = policy_of(sets + "\n".join(format_rule(rule, limit=None) for rule in policy.rules))
    assert_same_on_frames(policy, ReferenceEngine(printed), seed, count=100)


@pytest.mark.parametrize(
    ("written", "for_ipv4"),
    [
        ("rule a: drop if not (ttl < 5 or not ipv4)", ["drop if ttl >= 5"]),
        ("rule a: drop if dport == 80 or dport == 81 or dport == 82", ["drop if dport in 80-82"]),
        (
            "rule a: drop if src in 10.0.0.0/8 and src not in 10.128.0.0/9",
            ["drop if src in 10.0.0.0/9"],
        ),
        ("rule a: drop if tcp and syn", ["drop if syn"]),
        ("rule a: drop if not dport == 53", ["drop if not dport == 53"]),
        ("rule a: drop if udp and syn\nrule b: count if dport == 1 and dport == 2", []),
        ("rule a: drop if icmp6 or src in 2001:db8::/32", []),
        (
            "rule a: drop if src in 10.0.0.0/8\nrule b: count if src == 10.0.0.1 and tcp",
            ["drop if src in 10.0.0.0/8"],
        ),
        (BIG + "rule a: drop if src in big and ttl == 1", ["drop if ttl == 1 and src in big"]),
        (
            BIG + "rule a: count if src in big\nrule b: drop if src in big",
            ["count if shared(src in big)", "drop if shared(src in big)"],
        ),
    ],
)
def test_what_the_passes_do(written, for_ipv4):
    *rules, _default = optimize.optimize(policy_of(written)).rules[Family.IPV4]
    assert [format_rule(rule).partition(": ")[2] for rule in rules] == for_ipv4


def complement_absent_fields(rules):
    def wrong(condition):
        if isinstance(condition, Not) and isinstance(test := condition.term, In):
            return In(test.field, test.field.domain - test.values)
        return map_children(condition, wrong)

    return map_conditions(rules, wrong)


def drop_counting_rules(rules):
    return tuple(rule for rule in rules if rule.action.verdict)


def merge_like_neighbours(rules):
    pairs = zip(rules, (*rules[1:], rules[-1]), strict=True)
    return tuple(replace(a, name=b.name) if a.action == b.action else a for a, b in pairs)


@pytest.mark.parametrize(
    "fault", [complement_absent_fields, drop_counting_rules, merge_like_neighbours]
)
def test_a_fault_planted_in_a_pass_is_caught(monkeypatch, fault):
    monkeypatch.setattr(optimize, "cheap_tests_first", fault)
    assert finds_a_fault()


@pytest.mark.slow
def test_the_same_search_finds_nothing_without_a_fault():
    assert not finds_a_fault()


def finds_a_fault():
    try:
        for seed in range(100):
            optimizer_keeps_meaning(PolicyWriter(Random(seed)).policy(8), seed)
    except AssertionError:
        return True
    return False
