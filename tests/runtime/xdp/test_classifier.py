"""Rules in tables give the reference's verdicts and counters."""

from random import Random

import pytest
from hypothesis import given, settings, strategies as st

from tests.support import large
from tests.support.files import unreviewed
from tests.support.network import frame_of
from tests.support.properties import (
    assert_same_on_frames,
    assert_same_over_time,
    kernel_equals_reference,
    kernel_equals_reference_over_time,
)
from tests.support.rule_lists import rule_list, rule_lists
from xdpp.commands.engines import ReferenceEngine, XdpEngine
from xdpp.compiler.backends.xdp import classifier, stretches
from xdpp.compiler.backends.xdp.emit import translate
from xdpp.compiler.backends.xdp.tables import joint
from xdpp.compiler.passes.optimize import unoptimized
from xdpp.compiler.pipeline import build_program
from xdpp.testing.policy_text import policies

pytestmark = pytest.mark.kernel
seeds = st.integers(0, 2**32)


def summary_of(engine):
    return engine.sandbox.instance.manifest.summary


@pytest.fixture
def _always_tables(monkeypatch):
    monkeypatch.setattr(classifier, "LEAST_RULES", 1)
    monkeypatch.setattr(classifier, "LEAST_RULES_A_FIELD", 1)


@pytest.fixture
def _always_walks(monkeypatch, _always_tables):
    monkeypatch.setattr(stretches, "CANDIDATE_COST", -1)


@pytest.mark.slow
@pytest.mark.usefixtures("_always_tables")
@settings(max_examples=20)
@given(policies(), seeds, st.booleans())
def test_any_rule_in_a_table_equals_the_reference(text, seed, optimized):
    kernel_equals_reference(text, seed, optimized=optimized)


@pytest.mark.slow
@pytest.mark.usefixtures("_always_tables")
@settings(max_examples=8)
@given(policies(stateful=True), seeds)
def test_tables_among_stateful_rules_equal_the_reference(text, seed):
    kernel_equals_reference_over_time(text, seed)


@pytest.mark.usefixtures("_always_walks")
@settings(max_examples=10)
@given(policies(stateful=True), seeds)
@pytest.mark.slow
def test_any_rule_in_a_walk_equals_the_reference(text, seed):
    kernel_equals_reference_over_time(text, seed)


@pytest.mark.slow
@settings(max_examples=2)
@given(rule_lists(stateful=True, effects=True), seeds)
def test_long_lists_with_effects_equal_the_reference(text, seed):
    policy = unreviewed(text)
    assert_same_over_time(policy, XdpEngine(policy), seed, bursts=60)


def test_rules_with_effects_leave_the_code():
    policy = unreviewed(large.many_effects(300))
    engine = XdpEngine(policy)
    assert summary_of(engine)["in_code"] == {"ipv4": ["default"], "ipv6": ["link", "default"]}
    assert_same_over_time(policy, engine, seed=1, bursts=200)


def test_rules_that_differ_only_in_the_payload_are_told_apart_by_some_of_its_bytes():
    policy = unreviewed(large.signatures())
    engine = XdpEngine(policy)
    assert "payload at 17" in summary_of(engine)["classifiers"][0]["fields"]
    assert_same_on_frames(policy, engine, seed=1)


def test_rules_that_no_table_rules_out_stay_in_the_code():
    text = "".join(f"rule r{n}: drop if udp over {n}/s\n" for n in range(1, 99))
    assert summary_of(XdpEngine(unreviewed(text)))["classifiers"] == []


@pytest.mark.parametrize("count", [100, pytest.param(7000, marks=pytest.mark.slow)])
def test_a_packet_charges_each_meter_that_it_reaches_once_and_in_order(count):
    """The second has groups of several words, and more that match than one search tries."""
    line = "rule r{0}: {1} if dport <= {0} or sport == {0} over {2}/d\n"
    rules = (line.format(n, "count" if n % 90 else "drop", 1 + n // 40) for n in range(count))
    policy = unreviewed("".join(rules))
    engine, reference = XdpEngine(build_program(unoptimized(policy))), ReferenceEngine(policy)
    for port in (0, 0, 1, 1, 1, 63, 64, 91, count - 1, 0):
        frame = frame_of(f"udp 198.18.0.1:70 > 203.0.113.1:{port}")
        assert engine.run(frame) == reference.run(frame)
    assert engine.counters() == reference.counters()


@pytest.mark.slow
def test_a_joint_summary_rules_out_no_match(monkeypatch):
    monkeypatch.setattr(joint, "WORTH_IT", 0)
    policy = unreviewed(rule_list(Random(1), 600))
    program = unoptimized(policy)
    assert all(each.classifier.joint for each in translate(program).unit.classifiers)
    assert_same_on_frames(policy, XdpEngine(build_program(program)), seed=1)


@pytest.mark.slow
@settings(max_examples=3)
@given(rule_lists(stateful=True), seeds)
def test_long_lists_equal_the_reference(text, seed):
    policy = unreviewed(text)
    engine = XdpEngine(policy)
    assert summary_of(engine)["classifiers"]
    assert_same_over_time(policy, engine, seed, bursts=60)


def port_rules(count, action, extra=""):
    """Rule n holds for ports up to n, so a packet matches every rule from its port on."""
    return "".join(f"rule r{n}: {action} if dport <= {n}{extra}\n" for n in range(count))


def test_every_bit_of_every_group_is_its_own_rule():
    engine = XdpEngine(unreviewed(port_rules(1100, "drop")))
    frame = frame_of("udp 198.18.0.1:9 > 203.0.113.1:0")
    for port in range(1101):
        outcome = engine.run(frame[:36] + port.to_bytes(2) + frame[38:])
        assert outcome.rule == (f"r{port}" if port < 1100 else "default")


def test_counting_rules_fire_once_each_and_only_above_the_decision():
    first, rest = port_rules(600, "count", " or sport <= 5").split("rule r550:")
    policy = unreviewed(f"{first}rule stop: drop if ttl == 1 over 1/d\nrule r550:{rest}")
    engine, reference = XdpEngine(policy), ReferenceEngine(policy)
    for packet in ("9 > {}:0", "5 > {}:300", "9 > {}:511 ttl 1", "9 > {}:512 ttl 1", "9 > {}:599"):
        frame = frame_of(f"udp 198.18.0.1:{packet.format('203.0.113.1')}")
        assert engine.run(frame) == reference.run(frame)
        assert engine.counters() == reference.counters()


def test_rules_that_overflow_one_table_go_in_the_next(monkeypatch):
    monkeypatch.setattr(classifier, "MOST_GROUPS", 1)
    policy = unreviewed(port_rules(600, "drop"))
    engine = XdpEngine(policy)
    assert [each["rules"] for each in summary_of(engine)["classifiers"]] == [512, 88] * 2
    assert_same_on_frames(policy, engine, seed=1, count=100)


@pytest.mark.slow
def test_a_field_with_more_lines_than_16_bits_can_number():
    random = Random(1)

    def ranges():
        ends = sorted(random.sample(range(2**16), 400))
        return ", ".join(
            f"{first}-{last}" for first, last in zip(ends[::2], ends[1::2], strict=True)
        )

    policy = unreviewed(
        "".join(
            f"rule r{n}: drop if ttl == {n % 256} and dport in {{ {ranges()} }}\n"
            for n in range(600)
        )
    )
    program = unoptimized(policy)
    assert any(
        f.vectors.is_wide for each in translate(program).unit.classifiers for f in each.fields
    )
    assert_same_on_frames(policy, XdpEngine(build_program(program)), seed=1, count=100)


def test_an_absent_field_fails_every_test_and_so_passes_its_negation():
    last = "rule top: drop if dport == 65535\nrule none: drop if not dport >= 0"
    engine = XdpEngine(unreviewed(port_rules(40, "pass") + last))
    packets = ("gre 198.18.0.1 > 198.18.0.2", "udp 198.18.0.1:9 > 198.18.0.2:65535")
    assert [engine.run(frame_of(each)).rule for each in packets] == ["none", "top"]


def test_the_summary_names_the_rules_that_stay_in_the_code():
    text = (
        "set few = { 198.18.0.1 }\n"
        + port_rules(40, "drop", " and src in few")
        + "rule a: drop log"
    )
    summary = summary_of(XdpEngine(unreviewed(text)))
    assert (summary["in_code"], summary["sets"]) == ({"ipv4": ["a"]}, [])


def test_a_few_rules_stay_in_the_code():
    assert summary_of(XdpEngine(unreviewed(port_rules(10, "drop"))))["classifiers"] == []


def test_one_lookup_answers_for_several_sets(monkeypatch):
    monkeypatch.setattr(classifier, "LEAST_RULES", 99)
    text = large.many_sets(40).replace("}\n", "} log\n").replace("if src", "if udp and src", 1)
    policy = unreviewed(text)
    engine = XdpEngine(policy)
    structures = [each["structure"] for each in summary_of(engine)["sets"]]
    assert (structures.count("one table for all"), len(structures)) == (2, 2 + 2 * 9)
    assert_same_on_frames(policy, engine, seed=1)
