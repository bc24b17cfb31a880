"""What the analysis knows of searches, payload lengths and equal ends, and what it does not."""

import pytest

from tests.support.analysis import diff_of, outcome_of, read
from tests.support.files import checked, errors_of
from xdpp.common.diagnostics import Code

ALIKE = [
    ('payload contains "evil" or payload contains "evil.com"', 'payload contains "evil"'),
    ('payload contains "Ab" nocase', 'payload contains "aB" nocase or payload contains "AB"'),
    ('payload contains "b" or payload at 254 == "ab"', 'payload contains "b"'),
    ('payload contains "abc" and payload.length > 2', 'payload contains "abc"'),
    ("length < 40 and payload.length < 12", "length < 40 and dport >= 0"),
    ("udp and length == 100 and payload.length == 71", "ipv4 and ipv6"),
    ("ipv4 and udp and length > 168 and payload.length <= 100", "ipv4 and ipv6"),
    ("sport == dport and sport == 53", "sport == 53 and dport == 53"),
    ("sport != dport and sport == 53", "sport == 53 and dport != 53"),
    ("src == dst and src in 10.0.0.0/8", "dst == src and dst in 10.0.0.0/8"),
    ("src == dst and src in d", "src == dst and dst in d"),
    ("vlan != 7", "vlan >= 0 and not vlan == 7"),
]
UNLIKE = [
    ('payload contains "EVIL" or payload contains "evil"', 'payload contains "evil" nocase'),
    ('payload contains "abc"', 'payload contains "abc" within 257'),
    ('payload contains "abc"', 'payload contains "abc" nocase'),
    ('payload contains "ab" and payload contains "bc"', 'payload contains "abc"'),
    ('payload contains "b" or payload at 254 == "ab"', 'payload contains "b" within 255'),
    ('payload contains "a" within 700', 'payload contains "a" or payload contains hex "00"'),
    ('payload contains "aa" and payload contains "ab" and payload.length == 3', "ipv4 and ipv6"),
    ("ipv4 and udp and payload.length == 12", "ipv4 and udp and length == 40"),
    ("ipv4 and udp and length == 168 and payload.length <= 100", "ipv4 and ipv6"),
    ("ipv6 and tcp and length > 16000 and payload.length == 0", "ipv4 and ipv6"),
    ("sport == dport and sport in 53-54", "sport in 53-54 and dport in 53-54"),
    ("src == dst and src in 192.0.2.0/31", "src in 192.0.2.0/31 and dst in 192.0.2.0/31"),
    ("sport != dport", "not sport == dport"),
    ("vlan != 7", "not vlan == 7"),
]
# No payload holds both in three bytes, but the analysis cannot prove that.
CRAMPED = 'payload contains "ab" within 3 and payload contains "cd" within 3'


def policy(condition):
    return f"dynamic set d\nrule r: drop if {condition}"


@pytest.mark.parametrize(("one", "other"), ALIKE)
def test_these_are_proved_alike(one, other):
    assert diff_of(policy(one), policy(other)).equivalent is True


@pytest.mark.parametrize(("one", "other"), UNLIKE)
def test_these_differ_on_a_real_packet(one, other):
    result = diff_of(policy(one), policy(other))
    assert (result.equivalent, result.complete) == (False, True)
    for change in result.changes:
        verdicts = {outcome_of(read(policy(each)), change.example)[0] for each in (one, other)}
        assert verdicts == {"pass", "drop"}


def test_a_change_with_no_example_is_undecided_and_hides_no_other():
    assert diff_of("", policy(CRAMPED)).equivalent is None
    result = diff_of("", policy(CRAMPED) + "\nrule s: drop if icmp")
    assert ([each.new.rule for each in result.changes], result.complete) == (["s"], False)


def test_an_assertion_with_no_counterexample_is_neither_proved_nor_false():
    (found,) = errors_of(policy(CRAMPED) + '\nassert "all pass": pass')
    assert found.code is Code.ASSERTION_UNPROVED
    assert checked(f"rule r: drop if {CRAMPED}").warnings == ()
