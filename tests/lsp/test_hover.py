import re

import pytest

from tests.support.editor import marked
from tests.support.files import ROOT, policy_of
from xdpp.compiler.pipeline import build_program, optimized_program
from xdpp.lsp import meanings
from xdpp.model.conditions import WORDS
from xdpp.model.fields import FIELDS, FRAGMENT

HALF_TYPED = "\nrule half: drop if src in"


def hover(editor, text):
    found = editor.ask("hover", text)
    return found and found["contents"]["value"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("set ¦a = { 192.0.2.0/24, 10.0.0.1, ::/126 }", "257 IPv4 addresses in 2 ranges; 4 IPv6"),
        ("set a = { 80, 8000-8099 }\nrule a: drop if dport in a¦" + HALF_TYPED, "101 numbers"),
        ("dynamic set a size 5000\nrule a: ban ¦a for", "up to 5,000 entries"),
        ("set ¦a = { 10.0.0.0/99 }", "unknown, because of an error"),
        ("let web = dport in { 80,\n 443 }\ndefault pass\nlet b = w¦eb", "80,\n 443 }\n```"),
        ("rule a: drop if T¦TL < 5", "hop limit"),
        ("rule a: drop if tcp.m¦ss <", "Only `tcp` packets have it"),
        ("rule a: drop over 1/s per s¦port", "source port"),
        ("rule a: drop if icmp6.type == echo-re¦quest", "is 128"),
        ("rule a: drop if fragment la¦ter", "past offset 0"),
        ("rule a: drop if re¦ply", "exchange"),
        ("let reply = udp\nrule a: drop if re¦ply", "let reply = udp"),
        ("rule ¦a: drop if vlan == 3" + HALF_TYPED, "**unable**"),
        ("rule ¦a: drop if vlan == nothing", "unknown, because of an error"),
        ("rule ¦a: drop if vlan == 3 and\n nothing", "unknown, because of an error"),
        ("let b = nothing\nrule ¦a: drop if vlan == 3 and b", "unknown, because of an error"),
        ('set b = file "lost"\nrule ¦a: drop if src in b', "unknown, because of an error"),
        ("rule ¦a: drop if vlan == 3 and src in {}", "**exact**"),
        pytest.param(f"let ¦a = {')' * 999}\nnotrack if {'(' * 999}", "let a", id="deep"),
        ("de¦fault drop", "**exact**"),
    ],
)
def test_hover(editor, text, said):
    assert said in hover(editor, text)


@pytest.mark.parametrize("text", ["¦", "# s¦rc", 'assert "s¦rc": pass', "rule a: drop  ¦ if tcp"])
def test_nothing_to_say(editor, text):
    assert hover(editor, text) is None


def test_a_list_is_counted_and_its_name_stays_text(editor):
    editor.save("[a](b) <i>.txt", "192.0.2.1\n192.0.2.2\n198.51.100.0/24\n")
    said = hover(editor, 'set ¦a = file "[a](b) <i>.txt" # ```\n except { 192.0.2.1 }')
    assert said.startswith("````xdpp\n")
    assert "257 IPv4 addresses in 2 ranges" in said
    assert r"\[a\](b) \<i\>.txt: 3 entries" in said


def test_fidelity_is_the_builds(editor):
    text = "rule a: pass if established\nrule b: drop if length > 900\nrule c: drop if tcp\n"
    build = build_program(optimized_program(policy_of(text)), with_xdp=False)
    rules = {each.name: each for each in build.manifest.iptables.rules}
    assert [rules[name].fidelity for name in "abc"] == ["approximate", "approximate", "exact"]
    for name in "abc":
        found = editor.ask("hover", text.replace(f" {name}:", f" ¦{name}:"))
        said = found["contents"]["value"]
        assert (marked(text, found["range"]), rules[name].fidelity in said) == (name, True)
        assert re.findall("(?m)^- (.*)", said) == rules[name].differences


def test_every_field_condition_and_action_has_a_meaning():
    assert meanings.FIELDS.keys() == {each.name for each in FIELDS if each is not FRAGMENT}
    assert meanings.CONDITIONS.keys() == {*WORDS, "payload"}
    rule = re.search(r"(?s)\naction\n(.*?);", (ROOT / "grammar/Xdpp.g4").read_text())[1]
    openings = re.findall(r"(?m)^ +[:|] (\([^)]*\)|\w+)", rule)
    assert meanings.ACTIONS.keys() == set(re.findall(r"\w+", " ".join(openings).lower()))
