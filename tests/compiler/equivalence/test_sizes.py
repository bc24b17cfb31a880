"""The size and the cause of each change."""

from collections import defaultdict
from itertools import pairwise, product
from random import Random

import pytest

from tests.support.analysis import diff_of, read
from xdpp.cli.diff_sizes import format_size
from xdpp.cli.diff_text import Markdown, render
from xdpp.compiler.equivalence.diff import sizes
from xdpp.compiler.equivalence.diff.compare import compare
from xdpp.model.packet import Packet
from xdpp.model.prefix import FAMILIES
from xdpp.reference.interpreter import Interpreter

# No rule below tells apart the values between two cuts.
CUTS = {4: (0, 7, 2**24, 2**32), 6: (0, 5, 2**100, 2**128), "port": (0, 1, 1024, 65536)}


def random_rule(random):
    def span(key, write=str):
        first, stop = sorted(random.sample(CUTS[key], 2))
        return f"{write(first)}-{write(stop - 1)}"

    tests = [f"{end} in {span(f, f.format)}" for end in ("src", "dst") for f in FAMILIES]
    tests += [f"dport in {span('port')}", f"sport in {span('port')}"]
    terms = (random.choice(["", "", "not "]) + each for each in random.sample(tests, 2))
    return f"{random.choice(['pass', 'drop'])} if {random.choice([' and ', ' or ']).join(terms)}"


@pytest.mark.parametrize("seed", range(30))
def test_sizes_are_those_that_trying_every_packet_gives(seed):
    random = Random(seed)
    old, new = (
        read("".join(f"rule r{n}: {random_rule(random)}\n" for n in range(4))) for _ in range(2)
    )
    seen = defaultdict(lambda: defaultdict(set))
    for family in FAMILIES:
        hosts, ports = (list(pairwise(CUTS[key])) for key in (family, "port"))
        for src, dst, ends in product(hosts, hosts, [*product(ports, ports), ()]):
            numbers = dict(zip(("sport", "dport"), ends, strict=False))
            firsts = {key: span[0] for key, span in numbers.items()}
            packet = Packet(family, src[0], dst[0], 17 if ends else 47, 99, **firsts)
            deciders = tuple(Interpreter(each).run(packet).rule for each in (old, new))
            numbers |= {f"src_ipv{family.value}": src, f"dst_ipv{family.value}": dst}
            for key, span in numbers.items():
                seen[deciders][key].add(span)
    changes = compare(old, new).changes
    assert changes
    for change in changes:
        spans = seen[change.old.rule, change.new.rule]
        measured = {key.partition("_")[0] for key in change.size}
        expected = {key: sum(b - a for a, b in each) for key, each in spans.items()}
        assert measured
        assert change.size == {k: n for k, n in expected.items() if k.partition("_")[0] in measured}


@pytest.mark.parametrize(
    ("condition", "text"),
    [
        ("src in 10.0.0.0/8", "from 16,777,216 IPv4 addresses"),
        ("tcp and dport in { 1, 5-6 }", "to 3 ports"),
        (
            "dst == 192.0.2.1 and dport == 1 and sport > 1",
            "from 65,534 ports, to 1 IPv4 address on 1 port",
        ),
        (
            "udp and src in 2001:db8::/112",
            "from 65,536 IPv6 addresses (the size of a /112), 1 protocol",
        ),
        ("ipv4 and src not in 192.0.2.0/24", "from all but 256 IPv4 addresses"),
        ("ipv4", "from all 4,294,967,296 IPv4 addresses"),
        ("ttl == 1", "from every address"),
        ("icmp.type in 3-4", "2 ICMP types"),
        ('payload contains "a" and dport < 3', "to 3 ports"),
    ],
)
def test_a_size_in_words(condition, text):
    (change,) = diff_of("", f"rule a: drop if {condition}").changes
    assert format_size(change.size) == text


def test_the_size_of_a_list_is_exact():
    text = 'set a = file "a"\nrule own: pass if src in 2001:db8::/44\nrule a: drop if src in a'
    lines = [f"2001:db8:{2 * n:x}::/48\n198.18.{n // 100}.{n % 100 * 2}\n" for n in range(3000)]
    old, new = (read(text, a="".join(each)) for each in (lines[1000:], lines[:2500]))
    assert [(each.kind, each.size) for each in compare(old, new).changes] == [
        ("passed", {"src_ipv4": 500, "src_ipv6": 500 << 80}),
        ("dropped", {"src_ipv4": 1000, "src_ipv6": 992 << 80}),
    ]


def test_a_size_past_the_budget_costs_no_answer(monkeypatch):
    monkeypatch.setattr(sizes, "OPTIONAL_STEPS", 2)
    result = diff_of("", "rule a: drop if udp")
    assert (result.complete, result.changes[0].size) == (True, None)
    assert "size: not counted" in render(result, Markdown())


RULES = [f"rule r{n}: pass if dport == {n} and (tcp or udp)\n" for n in range(20)]
OPEN = "".join(RULES[:3]) + "default drop\n"
BLOCK = "rule block: drop if src in 198.18.0.0/24\n"
NAMED = "set s = { 1 }\nlet inner = tcp\nlet outer = inner and sport in s\n" + OPEN.replace(
    "(tcp or udp)", "outer"
)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (OPEN, BLOCK + OPEN, "rule block added"),
        (OPEN, BLOCK + OPEN.replace("rule r", "rule renamed"), "rule block added"),
        (BLOCK + OPEN, OPEN, "rule block removed"),
        (BLOCK + OPEN, OPEN + BLOCK, "rule block moved"),
        (OPEN + BLOCK, BLOCK + OPEN, "rule block moved"),
        (BLOCK + OPEN, BLOCK.replace("24", "25") + OPEN, "rule block changed"),
        (BLOCK.replace("drop", "count") + OPEN, BLOCK + OPEN, "rule block changed"),
        (NAMED, NAMED.replace("{ 1 }", "{ 2 }"), "set s changed"),
        (NAMED, NAMED.replace("= tcp", "= udp"), "let inner changed"),
    ],
)
def test_one_edit_is_one_cause(old, new, cause):
    changes = diff_of(old, new).changes
    assert len(changes) >= 3
    assert {f"{e.cause.subject} {e.cause.name} {e.cause.edit}" for e in changes} == {cause}


def test_a_large_group_crowds_no_other_out():
    last = "rule ping: pass if icmp\ndefault drop"
    old = "".join(RULES) + last
    new = BLOCK.replace("\n", " and tcp\n") + old.replace("if icmp", "if proto == 47")
    text = render(diff_of(old, new), Markdown())
    assert text.index("Newly passed") < text.index("Newly dropped") < text.rindex("`rule ping` was")
    assert "- 20 changes, because `rule block` was added\n  - `" in text
    assert "  - and 14 more;" in text
