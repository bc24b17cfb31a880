"""The text that the back end writes, and what it says of each rule."""

import re
from random import Random

import pytest

from tests.support.files import policy_of
from xdpp.artifact.fidelity import format_fallback
from xdpp.compiler.backends.iptables import backend, rules
from xdpp.compiler.passes.optimize import optimize
from xdpp.testing.policy_text import PolicyWriter


def emitted(text):
    made = backend.emit(optimize(policy_of(text)))
    return made.fidelity, {
        path.partition(".")[2]: text.decode() for path, text in made.files.items()
    }


@pytest.mark.parametrize(
    ("rule", "fidelity", "words"),
    [
        ('drop if payload at 9 == "x" or fragment or icmp6.code == 1 log', "exact", ""),
        ("drop if src in listed", "exact", ""),
        ("drop if src in bans", "approximate", "filled approximately"),
        ("pass if established", "approximate", "bound to one address"),
        ("drop if tcp.mss < 500", "approximate", "end of the options"),
        ("syncookie", "approximate", "kernel's own"),
        ("drop over 5/s", "approximate", "each get the whole rate"),
        ("drop over 600000/s per src", "approximate", "becomes 1,000,000/s"),
        ("drop over 50000/s burst 2", "approximate", "burst becomes 500"),
        ("drop over 1mbit/s", "approximate", "16 bytes"),
        ("drop over 5/s per src, dport", "approximate", "new key are dropped"),
        ("drop over 5 ports in 1s per src", "approximate", "whole seconds"),
        ("ban bans for 30d", "approximate", "24 days"),
        ("drop over 2000000/s", "unable", "1,000,000 packets a second"),
        ("drop over 1/h burst 100", "unable", "overflows"),
        ("drop over 1kbyte/d", "unable", "from 16 bytes"),
        ("ban bans for 1m over 5/s per src/0/0", "unable", "/0"),
    ],
)
def test_each_rule_is_classed(rule, fidelity, words):
    sets = "dynamic set bans\ndynamic set listed\nrule b: ban bans for 1m if dport == 23"
    classes, _ = emitted(f"{sets}\nrule r: {rule}")
    (found,) = (each for each in classes if each.name == "r")
    assert found.fidelity == fidelity
    assert words in " ".join(found.differences)
    assert words in " ".join(line for _, line in format_fallback(classes))


def test_built_in_rules_and_notrack_are_classed():
    classes, _ = emitted("notrack if dport == 53")
    assert {each.name: each.fidelity for each in classes} == dict.fromkeys(
        ["malformed", "non-ip", "link", "default", "notrack 1"], "exact"
    )


def test_reassembly_makes_fragment_rules_approximate():
    classes, _ = emitted("rule a: pass if established\nrule f: drop if fragment")
    assert "reassembly" in classes[4].differences[0]


def test_a_plain_rule_is_one_line_in_its_own_family_only():
    _, files = emitted("rule dns: drop if src in 192.0.2.0/24 and udp and dport == 53")
    (line,) = re.findall('.*"dns".*', files["iptables"])
    assert line.endswith(
        '-s 192.0.2.0/24 -p udp -m udp --dport 53 -m comment --comment "dns" -j DROP'
    )
    assert "dns" not in files["ip6tables"]


def test_a_product_of_sums_does_not_blow_up():
    sums = " and ".join(f"(ttl == {n} or dscp == {n} or length == {n + 99})" for n in range(40))
    _, files = emitted(f"rule r: drop if {sums}")
    assert files["iptables"].count("\n-A") < 300


def test_a_condition_too_deep_for_nf_tables_is_unable(monkeypatch):
    monkeypatch.setattr(rules, "_DEEPEST", 1)
    classes, _ = emitted('rule r: drop if payload at 0 == "x"')
    assert classes[3].fidelity == "unable"


def test_text_from_the_policy_stays_in_comments():
    _, files = emitted(
        'rule r: drop if payload at 0 == "\\nCOMMIT\\n-F" or payload at 0 == "COMMIT"'
    )
    lines = [line for line in files["iptables"].splitlines() if not line.startswith("#")]
    assert [line for line in lines if "COMMIT" in line] == ["COMMIT"]


@pytest.mark.slow
def test_the_same_policy_gives_the_same_text():
    text = PolicyWriter(Random(1), stateful=True).policy(30, 30)
    assert emitted(text) == emitted(text)
