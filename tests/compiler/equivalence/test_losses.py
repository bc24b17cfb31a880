"""What `diff` says of assertions, tests and dynamic sets that a change gives up."""

import pytest
from hypothesis import given, settings, strategies as st

from tests.compiler.equivalence.test_brute_force import all_packets, conditions
from tests.support.analysis import TANGLE, diff_of, read
from xdpp.cli.diff_text import Markdown, Terminal, render
from xdpp.commands.explain import read_packet
from xdpp.compiler.equivalence.diff.compare import compare
from xdpp.compiler.symbolic import bdd
from xdpp.reference.interpreter import Interpreter

SSH = 'assert "ssh": pass if tcp and dport in 22-23\n'
OWN_LINK = "rule link: count if ipv6\n"


def edits(old, new):
    return [(each.name, each.edit) for each in diff_of(old, new).losses]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (SSH, SSH.replace('"ssh"', '"logins"')),
        (SSH, 'assert "ssh": pass if tcp'),
        (SSH, 'assert "a": pass if dport == 22\nassert "b": pass if dport == 23'),
        (SSH + 'assert "all": pass if tcp', 'assert "all": pass if tcp'),
        (SSH + 'assert "x": drop if udp', 'assert "x": drop if not not udp\n' + SSH),
        ('assert "x": drop if tcp and udp', ""),
        ('assert "x": drop', OWN_LINK + 'assert "x": drop'),
        (OWN_LINK + 'assert "x": pass', 'assert "x": pass'),
    ],
)
def test_an_assertion_that_is_still_implied_is_no_loss(old, new):
    assert edits(old, new) == []


@pytest.mark.parametrize(
    ("old", "new", "edit", "traffic"),
    [
        (SSH, "", "removed", "tcp and dport in 22-23"),
        (SSH, SSH.replace("22-23", "22"), "weakened", "tcp and dport == 23"),
        (SSH, 'assert "new": pass if dport == 22', "weakened", "tcp and dport == 23"),
        (SSH, SSH.replace("pass", "drop"), "reversed", "tcp and dport in 22-23"),
        (SSH + 'assert "ssh": pass if udp', SSH, "removed", "udp"),
        (
            'let a = tcp or udp\nassert "ssh": pass if a',
            'let a = tcp\nassert "ssh": pass if a',
            "weakened",
            "udp",
        ),
        (
            'set a = { 1 }\nassert "ssh": drop if dport not in a',
            'set a = { 1, 2 }\nassert "ssh": drop if dport not in a',
            "weakened",
            "dport == 2",
        ),
    ],
)
def test_a_lost_assertion_names_the_traffic(old, new, edit, traffic):
    result = diff_of(old, new)
    assert [(e.name, e.edit, e.traffic) for e in result.losses] == [("ssh", edit, traffic)]
    assert result.equivalent is True


def test_a_list_can_weaken_an_assertion():
    text = 'set a = file "a.txt"\nassert "x": pass if src in a and tcp'
    old, new = (read(text, **{"a.txt": f"198.18.0.0/{length}"}) for length in (24, 25))
    (loss,) = compare(old, new).losses
    assert (loss.traffic, loss.size["src_ipv4"]) == ("src in 198.18.0.128/25 and tcp", 128)


def test_the_return_of_the_built_in_rule_weakens_an_assertion():
    (loss,) = diff_of(OWN_LINK + 'assert "x": drop', 'assert "x": drop').losses
    assert (loss.edit, loss.example[:5]) == ("weakened", "icmp6")


def test_past_the_budget_an_edited_assertion_is_still_shown(monkeypatch):
    monkeypatch.setattr(bdd, "MOST_NODES", 2**17)
    old = f'assert "x": pass if {TANGLE}'
    assert edits(old, f"{old} and udp") == [("x", "undecided")]
    assert edits(old, old) == []


claims = st.lists(st.tuples(st.sampled_from(["pass", "drop"]), conditions), max_size=3)


@settings(max_examples=50)
@given(claims, claims, st.integers(0, 3))
def test_just_the_assertions_that_cover_less_are_lost(old, new, kept):
    old, new = (
        read("".join(f'assert "{n}": {claim[0]} if {claim[1]}\n' for n, claim in enumerate(each)))
        for each in (old, new + old[:kept])
    )
    holds = Interpreter(old).holds

    def is_lost(assertion, packet):
        return holds(assertion.condition, packet) and not any(
            e.verdict is assertion.verdict and holds(e.condition, packet) for e in new.assertions
        )

    losses = compare(old, new).losses
    expected = [e for e in old.assertions if any(is_lost(e, packet) for packet in all_packets())]
    assert [each.name for each in losses] == [each.text for each in expected]
    assert all(is_lost(a, read_packet(b.example)) for a, b in zip(expected, losses, strict=True))


RULES = "dynamic set s\nrule jail: drop if src in s\nrule slow: drop if udp over 2/s per src\n"
UDP, TCP = (f"{each} 198.18.0.1:1 > 192.0.2.1:2" for each in ("udp", "tcp"))
FILL, OVER, FREE = f"{UDP} times 2 => pass", f"{UDP} => drop by slow", f"{TCP} => pass"
JAIL = "add s 198.18.0.0/24", f"{TCP} => drop"


def block(*lines, title="t"):
    return f'test "{title}" {{\n' + "\n".join(lines) + "\n}\n"


@pytest.mark.parametrize(
    ("old", "new", "edit"),
    [
        (block(FILL, OVER), block(FILL, OVER, title="u"), None),
        (block(FILL, OVER, FREE), block(FREE, FILL, OVER), None),
        (block(FILL, OVER, FREE), block(FILL, OVER) + block(FREE, title="u"), None),
        (block(FILL, OVER), block(f"{UDP} => pass", f"{UDP} => pass", OVER), None),
        (block(FILL, OVER), block(FILL.replace(".0.1:", ".0.9:"), FILL, OVER), None),
        (block(FREE), block("add s 198.19.0.1", "wait 1s", f"{FREE} by default"), None),
        (block(FREE), "", "removed"),
        (block(FILL, OVER), block(FILL), "weakened"),
        (block(FILL, OVER), block(FILL, title="u"), "weakened"),
        (block(FILL, OVER), block(FILL, f"{UDP} => drop"), "changed"),
        (block(FILL, OVER), block(FILL, f"{UDP} => drop by jail"), "changed"),
        (block(FILL), block(f"{UDP} => pass"), "changed"),
        (block(FREE), block(f"{TCP} => drop"), "changed"),
        (block(FILL, OVER), block(FILL, "wait 1ms", OVER), "changed"),
        (block(*JAIL), block(JAIL[1]), "changed"),
    ],
)
def test_a_test_is_known_by_what_it_expects(old, new, edit):
    assert edits(RULES + old, RULES + new) == [("t", edit)] * bool(edit)


def test_a_test_follows_a_renamed_rule():
    old = RULES + block(FILL, OVER)
    assert edits(old, old.replace("slow", "limit")) == []


@pytest.mark.parametrize(("new", "edit"), [("", "removed"), ("set s = { ::1 }", "made-static")])
def test_a_dynamic_set_that_goes_takes_its_entries(new, edit):
    assert edits("dynamic set s", new) == [("s", edit)]
    assert "its live entries are lost" in render(diff_of("dynamic set s", new), Terminal())


def test_losses_come_first_and_their_text_stays_text():
    title = "`<b>\\n# @all"
    result = diff_of(f'assert "{title}": pass if tcp\n' + block(FREE, title=""), "default drop")
    assert render(result, Markdown()).split("\n")[:5] == [
        "**different: 1 change; 1 assertion removed, 1 test removed**",
        "",
        "**Safeguards lost**",
        "",
        f'- assertion `` "{title}" `` was removed',
    ]
