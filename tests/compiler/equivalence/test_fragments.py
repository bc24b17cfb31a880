"""The warning of first fragments that get in where whole packets do not."""

from dataclasses import replace
from itertools import combinations, product

import pytest
from hypothesis import given, settings, strategies as st

from tests.support.analysis import outcome_of, read, warnings_of
from tests.support.files import EXAMPLES, errors_of
from xdpp.commands.explain import read_packet
from xdpp.common.diagnostics import Code
from xdpp.compiler.pipeline import check_policy
from xdpp.compiler.symbolic.witness import Witness
from xdpp.model.conditions import In
from xdpp.model.fields import FRAGMENT
from xdpp.model.identity import fingerprint
from xdpp.model.packet import Fragment
from xdpp.model.policy import Verdict
from xdpp.model.printer import format_condition
from xdpp.model.ranges import Ranges


def policy_text(rules):
    *named, default = rules.split("; ")
    return "".join(f"rule r{n}: {each}\n" for n, each in enumerate(named)) + f"default {default}"


def bypasses(rules):
    return [each for each in warnings_of(policy_text(rules)) if each.code is Code.FRAGMENT_BYPASS]


@pytest.mark.parametrize(
    ("rules", "line"),
    [
        ("pass if fragment and udp; drop", 1),
        ("pass if fragment first; drop", 1),
        ("pass if dport == 53; pass if fragment under 100/s; drop", 2),
        ("pass if fragment; drop if dport == 22; pass", 1),
        ("drop if not fragment; pass", 1),
        ("drop if dport == 22 and not fragment first; pass", 1),
        ('redirect "eth1" if fragment; drop', 1),
    ],
)
def test_a_closed_port_that_fragments_open(rules, line):
    (found,) = bypasses(rules)
    policy = read(policy_text(rules))
    assert found.span.line == line
    assert outcome_of(policy, found.example)[0] != "drop"
    assert outcome_of(policy, found.example.removesuffix(" fragment first"))[0] == "drop"


def test_a_limit_that_fragments_escape():
    (found,) = bypasses("pass if fragment; drop if udp over 9/s; pass")
    assert found.example == "udp 198.51.100.7:4000 > 203.0.113.1:80 fragment first"
    assert found.when == ("the meter of `r1` is over",)


@pytest.mark.parametrize(
    "rules",
    [
        "pass if fragment later; pass if dport == 53; drop",
        "pass if dport == 53 and not fragment; drop",
        "pass if fragment and dport == 53; pass if dport == 53; drop",
        "drop if fragment; drop if dport == 22 and not fragment; pass",
        "drop if dport == 22; pass if fragment log; pass",
        "count if fragment; drop",
        "drop if fragment over 9/s; drop if udp and not fragment over 99/s; pass",
        'drop if udp and length > 200; drop if payload at 9 == "x"; drop if fragment later; pass',
        "pass if udp and length < 100; pass if fragment later; drop",
    ],
)
def test_a_sane_policy_gets_no_warning(rules):
    assert bypasses(rules) == []


_TESTS = ["fragment", "fragment first", "fragment later", "udp", "dport == 1", "ipv6"]
_tests = st.builds("{}{}".format, st.sampled_from(["", "not "]), st.sampled_from(_TESTS))
_rules = st.builds(
    "{} if {} {} {}{}".format,
    *(st.sampled_from(["pass", "drop", "count"]), _tests, st.sampled_from(["and", "or"]), _tests),
    st.sampled_from(["", "", " over 1/s", " under 1/s"]),
)
_PACKETS = [
    read_packet(f"{proto} {ends}:{port}")
    for proto, ends, port in product(
        ("tcp", "udp"), ("192.0.2.1:9 > 192.0.2.2", "[::1]:9 > [::2]"), (1, 2)
    )
]


@settings(max_examples=120)
@given(st.lists(_rules, min_size=1, max_size=4), st.sampled_from(["pass", "drop"]))
def test_it_warns_just_when_trying_every_packet_and_meter_state_finds_one(rules, default):
    text = "; ".join([*rules, default])
    policy = read(policy_text(text))
    metered = [rule.name for rule in policy.rules if rule.meter]
    states = [over for size in range(5) for over in combinations(metered, size)]

    def openness(packet):
        passes = [Witness(packet, over=s).outcome(policy).verdict is Verdict.PASS for s in states]
        return any(passes) + all(passes)

    pairs = ((replace(each, fragment=Fragment.FIRST), each) for each in _PACKETS)
    assert bool(bypasses(text)) == any(openness(first) > openness(whole) for first, whole in pairs)


@pytest.mark.parametrize("opening", ["udp and fragment", "udp and dport == 161", "dport == 3389"])
def test_each_example_that_drops_by_default_asserts_that_its_ports_are_closed(opening):
    closed = [
        p
        for p in EXAMPLES
        if check_policy(p, with_claims=False).policy.rules[-1].action.verdict is Verdict.DROP
    ]
    assert closed
    for path in closed:
        files = {
            "example.xdpp": path.read_text(),
            "common/networks.xdpp": (path.parent / "common/networks.xdpp").read_text(),
            "common/../lists/blocklist.txt": (path.parent / "lists/blocklist.txt").read_text(),
        }
        for rule in (opening, f"{opening} and fragment first"):
            errors = errors_of(f'rule hole: pass if {rule}\ninclude "example.xdpp"', **files)
            assert Code.ASSERTION_FAILED in [found.code for found in errors]


@pytest.mark.parametrize("kinds", [k for size in range(4) for k in combinations(Fragment, size)])
def test_any_set_of_kinds_is_printed_as_a_condition_that_means_it(kinds):
    policy = read(f"rule r: drop if {format_condition(In(FRAGMENT, Ranges.of(*kinds)))}")
    details = {
        Fragment.WHOLE: "",
        Fragment.FIRST: "fragment first",
        Fragment.LATER: "fragment later",
    }
    for kind, detail in details.items():
        assert (outcome_of(policy, f"gre ::1 > ::2 {detail}")[1] == "r") == (kind in kinds)


def test_rules_keep_the_fingerprints_that_the_first_release_gave_them():
    policy = read("rule a: drop if fragment and udp\nrule b: pass if not fragment")
    assert list(map(fingerprint, policy.rules[1:3])) == ["58e228dc35a0faf9", "a189cae1197ae942"]
