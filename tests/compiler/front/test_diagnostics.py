"""Every fault gets a place, a stable code and a hint."""

import re
from random import Random

import pytest
from hypothesis import given, settings, strategies as st

import xdpp
from tests.support.files import EXAMPLES, ROOT, checked, errors_of
from tests.support.golden import assert_golden
from tests.support.properties import assert_result_or_diagnostic
from xdpp.common.diagnostics import Code
from xdpp.testing.policy_text import PolicyWriter

PACKET = "udp 192.0.2.7:9 > 192.0.2.1:53"

# Each has one fault. golden/diagnostics.txt holds what xdpp says about it.
FAULTS = [
    *("rul a: drop", "rule a drop", "rule a: drop iff tcp", "rule a: drop if", "default dorp"),
    *("rule a: drop if (tcp", "set a = { 80", 'include "a', 'include "a\\q"', 'include "gone"'),
    *('include "policy.xdpp"', "rule 1st: drop", b"# K\xf6ln", "rule a: drop if tcp \x1b[2J"),
    *("rule a: drop\nrule a: pass", "default drop\ndefault pass", "rule default: drop"),
    *("set file = { 1 }", "let TCP = udp", "let a = b\nlet b = a", "set a = a + { 1 }"),
    "set blocked = { ::1 }\nrule a: drop if src in blokced",
    "set ports = { 80 }\nrule a: drop if src in ports",
    "set hosts = { ::1 }\nrule a: drop if dport in hosts",
    "set hosts = { ::1 }\nrule a: drop if src == hosts",
    "set hosts = { ::1 }\nrule a: drop if hosts",
    "set hosts = { ::1 }\nset more = { hosts, ::2 }",
    "set ports = { 1000 }\nrule a: drop if ttl in ports",
    "dynamic set d\nset a = d + { ::1 }",
    *("set a = { ::1, 80 }", "set a = { ::1 } + { 80 }", "set a = { http }", "set a = { 9-1 }"),
    *(
        "set a = { 192.0.2.256 }",
        "set a = { ::1/129 }",
        "set a = { 1::2::3 }",
        "set a = { ::2-::1 }",
    ),
    *("rule a: drop if dprot == 1", "rule a: drop if dport == ssh", "rule a: drop if ttl == 256"),
    *("rule a: drop if src < ::1", "rule a: drop if dport == 1-2", "rule a: drop if dport"),
    *("rule a: drop if tcp.flags has sin", "rule a: drop if icmp.type == packet-too-big"),
    *('rule a: drop if payload at 255 == "ab"', 'rule a: drop if payload at 0 == hex "f"'),
    'rule a: drop if payload at 0 == "ab" mask hex "ff"',
    *('rule a: drop if payload contains ""', 'rule a: drop if payload contains "abc" within 2'),
    *('rule a: drop if payload contains "a" within 1501', "rule a: drop if payload contains abc"),
    *("rule a: drop if sport < dport", "rule a: drop if src == dport", "rule a: drop if vlan"),
    f'test "t" {{ {PACKET} options 6 => pass }}',
    *("rule a: drop over 0/s", "rule a: drop over 1/sec", "rule a: drop over 1/s burst 0"),
    *(
        "rule a: drop over 1.5mbit/s",
        "rule a: drop over 1mbit/s burst 9",
        "rule a: drop over 1/s per ip",
    ),
    *("rule a: drop over 256 ports in 1s per src", "rule a: drop over 9 ports in 1s"),
    *("rule a: drop over 1/s per src/48", "dynamic set d size 0"),
    "set s = { ::1 }\nrule a: ban s for 1m",
    "dynamic set d\nrule a: ban d for 1m over 1/s",
    "dynamic set d\nrule a: ban d for 10",
    "notrack if ttl == 1",
    *(
        f'test "t" {{ {line} => pass }}'
        for line in ("udp 192.0.2.7 > 192.0.2.1", "gre ::1 > 192.0.2.1")
    ),
    *(f'test "t" {{ {PACKET} {detail} => pass }}' for detail in ("syn", "length 27", "tll 3")),
    f'test "t" {{ {PACKET} => pass by nobody }}',
    f'rule slow: drop over 2/s\ntest "t" {{\n\t{PACKET} times 5 => pass\n}}',
]

COMMON_MISTAKES = {
    "set a = file “x”": "straight double quotes",
    "rule a: drop if tcp && udp": "write `and`",
    "rule a: drop if tcp || udp": "write `or`",
    "rule a: drop if !tcp": "write `not`",
    "rule a: drop if dport = 80": "write `==`",
    "rule a: drop if port 80": "`dport == 80`",
    "rule a: drop if port == 80": "`dport` or `sport`",
    "rule a: drop if tcp port 80": "`tcp and dport == 80`",
    "rule a: drop if tcp dport 22": "`tcp and dport == 22`",
    "rule a: drop if dport 22": "`dport == ...`",
    "rule a: drop if src 10.0.0.0/8": "`src in ...`",
    "rule a: drop if dport in 1024:65535": "`1024-65535`",
    "rule a: drop if dport in 80,443": "{ 80, 443 }",
    "rule a: drop if dport in 1–9": "plain hyphen",  # noqa: RUF001
    "rule a: drop if src in 10.0.0/8": "10.0.0.0",
    "rule a: drop if src in @blocked": "`blocked`",
    "rule a: drop if ip saddr 10.0.0.1": "`src in PREFIX`",
    "rule a: drop if ct state established": "`established`",
    "rule a: drop if first fragment": "`fragment first`",
    "rule a: drop if fragment and later": "`fragment later`",
    "rule a: drop if fragment == first": "`fragment first`",
    "rule a: drop if fragment frist": "`first`",
    "rule a: drop over 100pps": "`100/s`",
    "rule a: drop over 100pps per src": "`100/s`",
    "rule a: drop over 0.5/s": "`30/m`",
    "rule a: drop over 100/10s": "`10/s burst 100`",
    "rule a: drop over -1/s": "`over 100/s",
    "rule a: drop over 100mbps": "`100mbit/s`",
    "rule a: drop limit rate 10/second": "`over 100/s",
    "rule a: accept if tcp": "write `pass`",
    "rule a: reject": "write `drop`",
    "rule a: drop;": "need no `;`",
    "// a note": "starts with `#`",
    "drop if tcp": "rule ssh: drop",
    "iptables -A INPUT -s 10.0.0.0/8 -j DROP": "rule ssh: drop",
    "-A INPUT -j DROP": "rule ssh: drop",
    "table inet filter {": "rule ssh: drop",
    "rule a: drop -s 10.0.0.0/8": "rule ssh: drop",
    "tcp dport 22 accept": "rule ssh: drop",
    "ip saddr 10.0.0.0/8 drop": "rule ssh: drop",
    "rule café: drop": "plain ASCII",
}


def test_each_fault_reads_as_stored():
    reports = []
    for text in FAULTS:
        (found,) = errors_of(text)
        reports.append(str(found))
    assert_golden(ROOT / "tests/golden/diagnostics.txt", "\n\n".join(reports) + "\n")


@pytest.mark.parametrize("text", COMMON_MISTAKES)
def test_a_habit_from_elsewhere_is_told_what_to_write(text):
    assert COMMON_MISTAKES[text] in errors_of(text)[0].hint


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("# nothing", "W0101"),
        ("rule a: drop if tcp.flags == syn|ece", "W0302"),
        ("rule a: drop over 100mbit/s burst 1kbit", "W0401"),
    ],
)
def test_a_likely_slip_gets_a_warning(text, code):
    assert [warning.code.value for warning in checked(text).warnings] == [code]


def test_one_run_finds_errors_of_every_stage_and_no_echoes():
    errors = errors_of("""\
        set broken = { 192.0.2.1
        rule a: drop if tcp &&
        rule b: drop if src in broken and ttl == 999
        rule c drop
        rule d: drop if nope or dport in gone
        let bad = (
        rule e: drop if bad
    """)
    assert [(found.span.line, found.code.value) for found in errors] == [
        *(
            (1, "E0103"),
            (2, "E0103"),
            (3, "E0302"),
            (4, "E0103"),
            (5, "E0201"),
            (5, "E0201"),
            (6, "E0103"),
        ),
    ]


def test_an_error_in_an_included_file_names_that_file():
    (found,) = errors_of('include "sub/a"', **{"sub/a": "\nrule a: drop if nope"})
    assert str(found.span) == "sub/a:2:17"


def test_every_code_is_documented():
    pages = "".join((ROOT / f"docs/{name}.md").read_text() for name in ("diagnostics", "warnings"))
    documented = re.findall(r"\b[EWN]\d{4}\b", pages)
    assert set(documented) == {code.value for code in Code}


def chain(first, step, count):
    return first + "".join(step.format(n=n, m=n - 1) for n in range(1, count))


@pytest.mark.parametrize(
    ("text", "others", "words"),
    [
        ("#" * 16_000_001, {}, "16 MB"),
        (chain("", "rule r{n}: drop if dport == 1\n", 20_002), {}, "20,000 rules"),
        (
            'include "a" include "b"',
            {f: chain("", f"rule {f}{{n}}: drop\n", 10_002) for f in "ab"},
            "20,000 rules",
        ),
        ("rule a: drop if " + "(" * 65 + "tcp" + ")" * 65, {}, "64 levels"),
        ("rule a: drop if " + "(" * 100_000, {}, "64 levels"),
        ("rule a: drop if " + "not " * 1000 + "tcp", {}, "64 levels"),
        (chain("let a0 = tcp\n", "let a{n} = not a{m}\n", 1000), {}, "64 levels"),
        (chain("", "set a{m} = a{n}\n", 1000) + "set a999 = {}", {}, "64 levels"),
        (
            chain("let a0 = tcp\n", "let a{n} = a{m} and a{m}\n", 60) + "rule r: drop if a59",
            {},
            "tests",
        ),
        ('include "0"', {str(n): f'include "{n + 1}"' for n in range(99)}, "64 deep"),
        ('include "0"', {str(n): f'include "{n + 1}"' * 2 * (n < 50) for n in range(51)}, "16 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_past_a_limit_the_refusal_names_it(text, others, words):
    errors = errors_of(text, **others)
    assert any(found.code is Code.LIMIT and words in found.message for found in errors)


@settings(max_examples=300)
@given(st.randoms(use_true_random=True))
def test_damaged_text_gives_a_result_or_a_diagnostic(random):
    donor = random.choice(EXAMPLES).read_text().replace("include", "# include")
    words = re.findall(r"\s+|\w+|.", donor + PolicyWriter(Random(1), stateful=True).rule("x"))
    for _ in range(random.randint(1, 4)):
        at = random.randrange(len(words))
        words[at : at + random.randint(0, 3)] = random.choices(
            [*words, "\0", "“", "9" * 5000], k=random.randint(0, 2)
        )
    assert_result_or_diagnostic("set admins = {} set blocked = {}\n" + "".join(words))


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_a_bad_byte_is_shown_where_it_is(tmp_path, mark):
    (tmp_path / "p.xdpp").write_bytes(mark + "# \ufffd\r\n\r\n# é".encode() + b"\xff\n")
    with pytest.raises(xdpp.PolicyError) as raised:
        xdpp.check(tmp_path / "p.xdpp")
    (found,) = raised.value.diagnostics
    assert (found.span.line, found.span.column) == (3, 4)
