from random import Random

import pytest

from tests.support.analysis import FEED, SAMPLE, TANGLE, diff_of, outcome_of, read
from xdpp.cli.diff_text import Markdown, Terminal, render
from xdpp.compiler.equivalence.diff.compare import MOST_OF_A_KIND, compare
from xdpp.compiler.symbolic import bdd

XMAS = "rule xmas:      drop if tcp.flags has fin|psh|urg\n"
TOTAL = "rule dns-total: drop if dns over 50000/s\n"


def edited(*edits):
    text = SAMPLE
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return diff_of(SAMPLE, text, **FEED)


@pytest.mark.parametrize(
    "edits",
    [
        [("dns-flood", "resolvers")],
        [("blocked", "unwanted")],
        [("192.0.2.0/28", "192.0.2.0/29, 192.0.2.8-192.0.2.15")],
        [(XMAS, ""), (TOTAL, TOTAL + XMAS)],
        [("100/s", "6000/m")],
        [(XMAS, XMAS + "rule seen: count if udp\n")],
        [(TOTAL, TOTAL + "rule dead: drop if src in admins over 1/s\n")],
    ],
)
def test_a_harmless_edit_is_equivalent(edits):
    result = edited(*edits)
    assert (result.equivalent, result.changes) == (True, ())


@pytest.mark.parametrize(
    ("edits", "kinds"),
    [
        ([("100/s", "101/s")], {"meter"}),
        ([("burst 200", "burst 201")], {"meter"}),
        ([("200 per src", "200 per src/24/48")], {"meter"}),
        ([(TOTAL, ""), (XMAS, XMAS + TOTAL)], {"meter"}),
        ([("for 10m", "for 11m")], {"action"}),
        ([("syncookie", "syncookie always")], {"action"}),
        ([("per src log", "per src")], {"log"}),
        ([(XMAS, XMAS + "rule try: count if icmp log\n")], {"log"}),
        ([(XMAS, XMAS + "notrack if dns\n")], {"notrack"}),
        ([("set offenders", "set offenders size 9")], {"dynamic-set"}),
        ([("over 50000", "under 50000")], {"dropped", "passed"}),
        ([(TOTAL, "")], {"passed"}),
    ],
)
def test_a_change_of_state_or_effect_is_a_difference(edits, kinds):
    result = edited(*edits)
    assert result.equivalent is False
    assert {change.kind for change in result.changes} == kinds


def test_a_meter_that_other_packets_reach_is_another_meter():
    block, limit = "rule b: drop if ttl == 1\n", "rule m: drop if udp over 5/s\n"
    (change,) = diff_of(block + limit, limit + block).changes
    assert (change.kind, change.traffic) == ("meter", "udp and ttl == 1")


def test_a_dynamic_set_is_known_by_its_name():
    text = "dynamic set {0}\nrule a: drop if src in {0}"
    assert diff_of(text.format("one"), text.format("two")).equivalent is False


def test_a_change_names_its_traffic_rules_and_lines():
    old = "rule web: pass if tcp and dport in { 80, 443 }\ndefault drop"
    new = "\n" + old.replace("443", "443, 8080")
    (change,) = diff_of(old, new).changes
    assert (change.kind, change.traffic) == ("passed", "tcp and dport == 8080")
    assert (change.old.rule, change.old.place) == ("default", "policy.xdpp:2")
    assert (change.new.rule, change.new.place) == ("web", "policy.xdpp:2")
    assert outcome_of(read(new), change.example) == ("pass", "web")


def test_a_list_change_is_summed_up():
    def policy(lines):
        text = 'set feed = file "a.txt"\nrule a: drop if src in feed'
        return read(text, **{"a.txt": "\n".join(lines)})

    hosts = [f"198.18.{n // 100}.{n % 100 * 2}" for n in range(2000)]
    result = compare(policy(hosts[:1689]), policy([*hosts[40:], "198.19.0.0/16"]))
    text = render(result, Terminal())
    assert "feed: +312 -40 prefixes" in text
    assert result.sets[0].largest_added[0] == "198.19.0.0/16"
    assert len(text) < 1500


def test_very_many_changes_are_cut_short_without_hiding_the_other_kind():
    rules = [f"rule r{n}: pass if dport == {n}\n" for n in range(MOST_OF_A_KIND + 5)]
    result = diff_of("".join(rules) + "default drop", "rule z: pass if icmp\ndefault drop")
    assert (result.equivalent, result.complete) == (False, False)
    assert result.changes[0].kind == "passed"


def test_past_the_budget_the_answer_is_unknown(monkeypatch):
    monkeypatch.setattr(bdd, "MOST_NODES", 2**17)
    result = diff_of(f"rule a: drop if {TANGLE}", f"rule b: drop if {TANGLE}")
    assert result.equivalent is None
    assert render(result, Markdown()).startswith("**unknown")


def test_a_payload_stays_text_in_markdown():
    result = diff_of("", 'rule a: drop if payload at 0 == "`` <b>@all"')
    assert '- ``` payload at 0 == "`` <b>@all" ```\n' in render(result, Markdown())


def test_garbage_does_not_count_as_a_full_table(monkeypatch):
    monkeypatch.setattr(bdd, "MOST_NODES", 2**17)
    store, random = bdd.Bdd(), Random(1)
    store.add_variables(200)
    for _ in range(2000):  # about three tables' worth of nodes
        wishes = [random.random() < 0.5 for _ in range(200)]
        assert store.point(store.everything, wishes).bits == wishes
