"""Rulesets as people save and type them, and files that are none."""

import json

import pytest
from click.testing import CliRunner

from tests.compiler.importer.support import Import, saved
from xdpp.cli import cli
from xdpp.common.diagnostics import PolicyError
from xdpp.common.errors import XdppError

RULE = "-A INPUT ! -s 192.0.2.0/24 -p tcp -m tcp --dport 22 -j ACCEPT"
CLEAN = saved(RULE, "DROP")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + CLEAN.replace(" ", " \t").replace("\n", " \n\n")).encode(),
        CLEAN.replace("-A", "[12:3456] -A"),
        f"-P INPUT DROP\n-N unused\n{RULE} -c 1 2\n",
        CLEAN.replace(RULE, "-A INPUT -p udp -j ACCEPT\n-F INPUT\n" + RULE.replace("-A", "-I")),
        CLEAN.replace(
            RULE,
            "--append INPUT --jump ACCEPT --protocol TCP --destination-port=22 "
            "--source ! 192.0.2.9/255.255.255.0",
        ),
    ],
)
def test_other_spellings_give_the_same_policy(text):
    assert Import(text).statements == Import(CLEAN).statements


def test_comments_of_the_file_are_kept():
    made = Import(CLEAN.replace(RULE, f"# Für Admins\n{RULE}  # not the lab").encode("cp1252"))
    assert "# Für Admins\n# not the lab\nrule not-the-lab:" in made.text


@pytest.mark.parametrize(
    ("rule", "other"), [("-s 2001:db8::/32", "ipv4"), ("-s 192.0.2.1", "ipv6"), ("-p tcp", "ipv6")]
)
def test_the_rules_show_their_family_and_the_other_passes(rule, other):
    made = Import(f"*filter\n:INPUT DROP\n-A INPUT {rule} -j ACCEPT\nCOMMIT")
    assert made.statements[0] == f"rule {other}: pass if {other}"
    assert any("taken as IPv4" in e.message for e in made.diagnostics) == (rule == "-p tcp")


def test_two_listings_in_one_file_are_two_families():
    made = Import("-P INPUT DROP\n-A INPUT -s 192.0.2.1 -j ACCEPT\n-P INPUT ACCEPT\n")
    assert made.statements[-2:] == ["rule allow-rest: pass if ipv6", "default drop"]


def test_a_file_that_says_it_lacks_rules_is_not_exact():
    assert not Import("# Warning: iptables-legacy tables present, use...\n" + CLEAN).is_exact


_DOUBLING = "\n".join(f"-A c{n} -j c{n + 1}\n" * 2 for n in range(40)).replace("\n\n", "\n")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 0, "no table"),
        (CLEAN.removesuffix("COMMIT\n"), 2, "cut short"),
        (CLEAN + RULE, 6, "outside any table"),
        (CLEAN + CLEAN, 7, "second ruleset"),
        ("Chain INPUT (policy ACCEPT)", 1, "iptables -L"),
        ("table inet filter {", 1, "nftables"),
        (f"#!/bin/sh\nsudo iptables {RULE}", 2, "shell command"),
        ("-P PREROUTING ACCEPT", 1, "names another"),
        (saved("-A INPUT -m recent --rcheck --seconds 1h -j DROP"), 4, "`1h` is not a number"),
        ("create a hash:ip", 1, "--ipset"),
        (saved("-A INPUT -j ACEPT"), 4, "did you mean `ACCEPT`"),
        (saved("-A INPUT -j accept"), 4, "did you mean `ACCEPT`"),
        (saved("-A INPUT -s example.org -j DROP"), 4, "not an IPv4 address"),
        (saved("-A INPUT -s 2001:db8::1 -j DROP"), 4, "IPv6 address"),
        (saved("-A INPUT -p tcp --dport 70000 -j DROP"), 4, "65535"),
        (saved("-A INPUT -p tcp --dport 22 ACCEPT"), 4, "cannot read"),
        (saved("-A INPUT --dport 22 -j DROP"), 4, "needs `-p tcp`"),
        (saved("-A INPUT -j DROP -j ACCEPT"), 4, "two targets"),
        (saved("-A INPUT -j DROP --limit 3/s"), 4, "takes no option"),
        (saved("-A INPUT -m limit --limit 0/s -j DROP"), 4, "zero"),
        (saved("-A INPUT -j a\n-A a -j b\n-A b -g a"), 8, "INPUT -> a -> b -> a"),
        pytest.param(
            saved(f"-A INPUT -j c0\n{_DOUBLING}-A c40 -p tcp -j LOG"), None, "limit", id="doubling"
        ),
    ],
)
def test_bad_input_is_refused_with_its_line(text, line, words):
    with pytest.raises(PolicyError) as failure:
        Import(text)
    (found,) = failure.value.diagnostics
    assert words in f"{found.message} {found.hint}"
    assert line in (None, found.span.line)


@pytest.mark.parametrize(
    "sets", ["add a 192.0.2.1", "Name: a", "create a hash:ip\nadd a nonsense", CLEAN]
)
def test_a_bad_set_file_is_refused(sets):
    with pytest.raises(PolicyError) as failure:
        Import(saved("-A INPUT -m set --match-set a src -j DROP"), sets)
    assert failure.value.diagnostics[0].span.path == "sets"


def test_an_unknown_chain_names_the_nearest():
    with pytest.raises(XdppError, match="did you mean `INPUT`"):
        Import(CLEAN, chain="input")


@pytest.mark.parametrize(("target", "code"), [("DROP", 0), ("REJECT", 1), ("drop", 2)])
def test_the_command_prints_the_policy_and_exits_by_its_exactness(tmp_path, target, code):
    path = tmp_path / "rules.v6"
    path.write_text(f"*filter\n-A INPUT -p udp -j {target}\nCOMMIT\n")
    text, data = (
        CliRunner().invoke(cli, ["import", str(path), "--format", form])
        for form in ("text", "json")
    )
    report = json.loads(data.stdout)
    assert text.exit_code == data.exit_code == code
    assert text.stdout == report.get("policy", "")
    assert ("rule ipv4: pass if ipv4" in text.stdout) == report["ok"] == (code < 2)
    assert report.get("exact", False) == (code == 0)
    assert [each["line"] for each in report["diagnostics"] if each["line"]] == [2] * bool(code)
