import pytest

from tests.support.analysis import FEED, SAMPLE, TANGLE, outcome_of, read, slugs_of
from tests.support.files import checked, errors_of
from xdpp.common.diagnostics import Code
from xdpp.compiler.symbolic import bdd


@pytest.mark.parametrize(
    ("dropped", "claimed"),
    [
        ("tcp or udp", "dport >= 0"),
        ("not dport == 53", "icmp"),
        ("length >= 20", "ipv4"),
        ("length >= 40", "ipv6"),
        ("length >= 48", "ipv6 and fragment"),
        ("length >= 44", "tcp.mss > 0"),
        ("length >= 38", 'payload at 9 == "a"'),
        ("ipv6", "length > 65535"),
        ("fragment", "ipv6 and proto == 44"),
        ("fragment", "tcp and not sport >= 0"),
        ("dport >= 0", "established"),
        ("icmp6", "icmp6.type == 135"),  # what the built-in rule passes is not the policy's
    ],
)
def test_a_claim_that_rests_on_which_packets_exist_is_proved(dropped, claimed):
    assert slugs_of(f'rule a: drop if {dropped}\nassert "x": drop if {claimed}') == []


@pytest.mark.parametrize(
    ("dropped", "claimed", "example"),
    [
        ("dport != 53", "not dport == 53", "icmp 198.51.100.7 > 203.0.113.1 type echo-request"),
        ("dport >= 0", "tcp", "tcp 198.51.100.7 > 203.0.113.1 fragment later"),
        ("ipv4", "udp", "udp [2001:db8::7]:4000 > [2001:db8::1]:80"),
        ("not established", "syn", "tcp 198.51.100.7:4000 > 203.0.113.1:80 syn established"),
        (
            'payload at 0 == hex "00" mask hex "00"',
            "udp and length > 500",
            "udp 198.51.100.7:4000 > 203.0.113.1:80 length 501 cut 0",
        ),
        (
            'payload at 2 != "c"',
            'udp and payload at 0 == "ab"',
            'udp 198.51.100.7:4000 > 203.0.113.1:80 payload "ab"',
        ),
    ],
)
def test_a_false_claim_shows_a_plain_packet(dropped, claimed, example):
    text = f'rule a: drop if {dropped}\nassert "x": drop if {claimed}'
    (found,) = errors_of(text)
    assert (found.code, found.example) == (Code.ASSERTION_FAILED, example)
    assert outcome_of(read(text), example) == ("pass", "default")


def test_a_feed_that_locks_the_operator_out_is_blamed_by_line():
    text = SAMPLE.replace("rule admins:    pass if src in admins\n", "")
    (found,) = errors_of(text, **{"drop.txt": FEED["drop.txt"] + "# new\n192.0.2.8/30\n"})
    assert "got drop by blocklist" in found.message
    assert [(each.span.path, each.span.line) for each in found.labels] == [
        ("policy.xdpp", 8),
        ("drop.txt", 4),
    ]
    assert found.example.startswith("tcp 192.0.2.9:4000 > 203.0.113.1:22")


@pytest.mark.parametrize(
    ("rules", "when"),
    [
        ("rule a: drop over 5/s", ("the meter of `a` is over",)),
        ("rule a: pass under 5/s\nrule b: drop", ("the meter of `a` is over",)),
        ("dynamic set s\nrule a: drop if src in s", ("src is in `s`",)),
        ("rule a: drop over 5/s\nrule b: drop if dport == 1", ()),
    ],
)
def test_a_claim_must_hold_in_every_state(rules, when):
    (found,) = errors_of(f'{rules}\nassert "x": pass if tcp')
    assert found.when == when


def test_a_dynamic_set_gives_one_answer_for_one_address():
    rules = "dynamic set s\nrule a: drop if src in s and dst not in s\n"
    assert slugs_of(rules + 'assert "x": pass if src == 192.0.2.1 and dst == 192.0.2.1') == []
    assert errors_of(rules + 'assert "x": pass if src in 192.0.2.0/31 and dst == 192.0.2.1')


@pytest.mark.parametrize(
    ("text", "is_noted"),
    [
        ('default drop\nassert "x": drop if ipv6', True),
        ('default drop\nassert "x": drop if src in 2001:db8::/32', True),
        ('rule a: redirect "eth1"\nassert "x": forward', True),
        ('default drop\nassert "x": drop if ipv4 or tcp or icmp6.type == 128', False),
        ('assert "x": pass', False),
        ('rule link: drop if ipv6\nassert "x": drop if ipv6', False),
        ('default drop\nassert "x": drop  # xdpp: allow link-passes-first', False),
    ],
)
def test_a_note_says_what_the_built_in_rule_takes_from_a_claim(text, is_noted):
    source = checked(text)
    assert [each.code for each in source.notes] == [Code.LINK_PASSES_FIRST] * is_noted
    assert all(outcome_of(source.policy, e.example) == ("pass", "link") for e in source.notes)


def test_a_claim_about_no_packet_is_pointed_out():
    assert slugs_of('assert "x": drop if tcp and udp') == ["empty-assertion"]


@pytest.mark.parametrize(
    ("limit", "value", "dropped"), [("MOST_NODES", 2**17, TANGLE), ("MOST_STEPS", 100, "tcp")]
)
def test_a_claim_past_the_budget_is_an_error(monkeypatch, limit, value, dropped):
    monkeypatch.setattr(bdd, limit, value)
    (found,) = errors_of(f'rule a: drop if {dropped}\nassert "x": pass if udp')
    assert found.code is Code.ASSERTION_UNPROVED
