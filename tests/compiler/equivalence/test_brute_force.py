"""On policies that tell few packets apart, the analysis must agree with trying them all."""

from functools import cache
from itertools import product

from hypothesis import given, settings, strategies as st

from tests.support.analysis import diff_of, read
from tests.support.files import checked
from xdpp.common.diagnostics import Code, PolicyError
from xdpp.model.packet import Fragment, Packet
from xdpp.model.prefix import FAMILIES
from xdpp.reference.frames import MalformedFrame, decode, encode
from xdpp.reference.interpreter import Interpreter, Step

TESTS = [
    *("ipv4", "tcp", "udp", "icmp", "fragment", "syn", "proto == 60", "tcp.mss >= 0"),
    *("fragment first", "fragment later"),
    *("dport == 1", "dport != 1", "icmp.type == 0", "src == 0.0.0.1", "src in { 0.0.0.1, ::1 }"),
    *("length < 28", "length < 41", "length < 48", 'payload at 0 == "a"', 'payload at 0 != "a"'),
]

conditions = st.recursive(
    st.sampled_from(TESTS),
    lambda inner: st.one_of(
        inner.map("not {}".format),
        st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner),
    ),
    max_leaves=3,
)
rule_lists = st.lists(st.tuples(st.sampled_from(["pass", "drop"]), conditions), max_size=5)


@cache
def all_packets():
    """One of each kind that the tests tell apart. The frame reader says which exist."""
    found = {}
    for family, proto, fragment, length, src, number, flags, mss, payload in product(
        *(FAMILIES, (1, 6, 17, 47, 58, 60), Fragment, (27, 40, 47, 99), (0, 1), (0, 1)),
        *((0, 2), (None, 0), (b"", b"a", b"b")),
    ):
        details = {"icmp_type": number, "icmp_code": 0} if proto in (1, 58) else {}
        if proto in (6, 17):
            details = {"sport": 0, "dport": number, "payload": payload}
            details |= {"tcp_flags": flags, "tcp_mss": mss} if proto == 6 else {}
        frame = bytearray(encode(Packet(family, src, 0, proto, 99, fragment=fragment, **details)))
        start, claimed = (16, length) if family == 4 else (18, max(length - 40, 1))
        frame[start : start + 2] = claimed.to_bytes(2)
        try:
            found[decode(bytes(frame))] = None
        except MalformedFrame:
            continue
    return list(found)


def written(rules):
    return "".join(f"rule r{n}: {action} if {test}\n" for n, (action, test) in enumerate(rules))


def outcomes(policy):
    interpreter = Interpreter(policy)
    return [interpreter.run(packet) for packet in all_packets()]


@settings(max_examples=100)
@given(rule_lists, rule_lists)
def test_diff_finds_just_the_pairs_of_rules_that_disagree(old, new):
    old, new = written(old), written(new)
    both = zip(outcomes(read(old)), outcomes(read(new)), strict=True)
    expected = {(was.rule, now.rule) for was, now in both if was.verdict != now.verdict}
    result = diff_of(old, new)
    assert {(change.old.rule, change.new.rule) for change in result.changes} == expected
    assert result.equivalent == (not expected)


@settings(max_examples=100)
@given(rule_lists, conditions)
def test_dead_rules_and_false_assertions_are_just_the_true_ones(rules, claimed):
    text = written(rules) + f'assert "x": pass if {claimed}'
    policy = read(text)
    interpreter, fired, is_false = Interpreter(policy), set(), False
    for packet in all_packets():
        trace = []
        verdict = interpreter.run(packet, trace).verdict
        fired |= {rule.span.line for rule, step in trace if step is Step.FIRED}
        is_false |= verdict == "drop" and interpreter.holds(policy.assertions[0].condition, packet)
    try:
        found = checked(text).warnings
    except PolicyError as failure:
        found = failure.diagnostics
    dead = {each.span.line for each in found if each.code is Code.NEVER_FIRES}
    assert dead == set(range(1, len(rules) + 1)) - fired
    assert any(each.code is Code.ASSERTION_FAILED for each in found) == is_false
