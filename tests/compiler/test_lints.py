import pytest

from tests.support.analysis import FEED, SAMPLE, outcome_of, read, slugs_of, warnings_of
from tests.support.files import EXAMPLES
from xdpp.compiler.pipeline import check_policy

NEEDS = {
    "drops-packet-too-big": "icmp6.type == packet-too-big or icmp.type == destination-unreachable",
    "drops-dhcp": "udp and sport == 67 and dport == 68",
    "drops-fragments": "fragment later and udp",
    "drops-replies": "established",
}
BAN = "dynamic set s\nrule b: ban s for 1m if dport == 23\n"

# The warning is about the last line of each.
CASES = [
    ("never-fires", "rule a: drop if tcp\nrule b: pass if syn"),
    ("never-fires", "rule a: drop if tcp and udp"),
    ("never-fires", "rule a: drop if icmp over 1/s per dport"),
    ("never-fires", "rule a: drop if icmp6.type == 135 and ttl == 255"),
    ("changes-nothing", "rule a: pass if tcp and dport == 22"),
    ("unused-set", "set a = { 1 }"),
    ("unused-set", "dynamic set a"),
    ("never-tested", BAN),
    ("drops-neighbour-discovery", "rule link: pass if ttl == 1\nrule a: drop if icmp6"),
    ("private-in-list", 'set a = file "drop.txt"\nrule a: drop if src in a'),
    ("pass-over", "rule a: pass if udp over 5/s log"),
    ("fragment-bypass", "rule a: drop if dport == 22 and not fragment"),
    ("forgeable-ban", "rule a: drop if src in s\n" + BAN),
    *(
        (
            slug,
            "rule admins: pass if src in 192.0.2.0/28\n"
            + "".join(f"rule {n}: pass if {test}\n" for n, test in NEEDS.items() if n != slug)
            + "default drop",
        )
        for slug in NEEDS
    ),
]


@pytest.mark.parametrize(("slug", "text"), CASES)
def test_each_warning_is_raised_alone_and_can_be_silenced(slug, text):
    (found,) = warnings_of(text, **FEED)
    assert found.code.slug == slug
    assert f"# xdpp: allow {slug}" in found.hint
    *above, last = text.strip().split("\n")
    for lines in (
        [f"{last} # xdpp: allow {slug}"],
        [f"# xdpp: allow {found.code.value}, host-bits", "# because", last],
    ):
        assert slugs_of("\n".join(above + lines), **FEED) == []


@pytest.mark.parametrize(
    "text",
    [
        SAMPLE,
        "rule a: drop if tcp over 5/s\nrule b: drop if syn",
        "rule a: count if tcp\nrule b: drop if syn",
        "rule a: pass if syn\nrule b: drop if tcp over 5/s",
        "rule a: pass if tcp log",
        'set a = file "drop.txt"\nrule a: drop if src not in a',
        'set b = { 10.0.0.0/8 }\nset a = file "drop.txt" except b\n'
        "rule a: drop if src in a or src in b",
        "rule a: drop if src in s and not established\n" + BAN,
        "rule me: pass if src == 192.0.2.1\nrule a: drop if src in s\n" + BAN,
        "rule a: pass if " + " or ".join(NEEDS.values()) + "\ndefault drop",
        'include "shared.xdpp"',
    ],
)
def test_a_sensible_policy_raises_none(text):
    assert slugs_of(text, **FEED, **{"shared.xdpp": "set spare = { 1 }"}) == []


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_examples_raise_none(path):
    assert check_policy(path).warnings == ()


def test_a_shadowed_rule_names_all_that_shadow_it_and_no_other():
    text = """
        rule low:   drop if src in 198.18.0.0/16
        rule other: drop if udp
        rule high:  drop if src in 198.19.0.0/16
        rule dead:  pass if src in 198.18.0.0/15
    """
    (found,) = warnings_of(text)
    assert "`low` and `high` together" in found.message
    assert outcome_of(read(text), found.example) == ("drop", "low")


def test_of_two_equal_rules_only_one_is_named():
    assert slugs_of("rule a: drop if tcp\nrule b: drop if tcp") == ["never-fires"]


def test_an_allowance_covers_every_line_of_its_statement():
    assert slugs_of("set a = {\n  1\n} # xdpp: allow unused-set") == []
    assert slugs_of("# xdpp: allow host-bits\nrule a: drop if src in {\n  192.0.2.1/24\n}") == []


def test_an_allowance_covers_one_statement_and_must_name_a_warning():
    assert slugs_of("set a = {1} # xdpp: allow unused-set\nset b = {1}") == ["unused-set"]
    assert slugs_of("# xdpp: allow unused-sets\nset a = {1}") == ["unknown-warning", "unused-set"]
    quoted = 'rule a: pass if payload at 0 == "# xdpp: allow changes-nothing"'
    assert slugs_of(quoted) == ["changes-nothing"]
