"""A thousands separator never changes a number silently."""

import pytest

from tests.support.files import checked, errors_of
from xdpp.common.diagnostics import Code, PolicyError
from xdpp.compiler.formatter.layout import format_policy
from xdpp.compiler.front.source import Source

# field, items, and the number that the hint offers
SLIPS = [
    ("dport", "1,000", "1000"),
    ("dport", "8,080", "8080"),
    ("dport", "1 000", "1000"),
    ("dport", "1\u00a0500", "1500"),
    ("dport", "1,000,000", "1000000"),
    ("dport", "80,1,000", "1000"),
    ("dport", "80, 8,443", "8443"),
    ("dport", "25,565", "25565"),
    ("dport", "1,024-65,535", "1024-65535"),
    ("dport", "1024-65,535", "1024-65535"),
    ("dport", "1-1,023", "1-1023"),
    ("length", "576, 1,500", "1500"),
    ("length", "1,500-9,000", "1500-9000"),
    ("tcp.mss", "1,460", "1460"),
    ("ttl", "1,000", "1000"),
]
LISTS = [
    *(("dport", each) for each in ("80,443", "22,80,443", "22,443", "53,123", "25,465,587")),
    *(("dport", each) for each in ("1, 000", "1 500", "1,2,3", "22,8080", "22,137-139", "1,0x100")),
    *(("dport", each) for each in ("022,080,443", "0,100", "1,\n000", "80,443,8000-8099")),
    *(("ttl", "64,128"), ("icmp6.type", "1,128"), ("proto", "6,132"), ("proto", "tcp,132")),
    ("src", "192.0.2.1,192.000.002.002,198.51.100.0/24,203.0.113.1"),
]


def hints_of(text):
    try:
        found = checked(text).warnings
    except PolicyError as failure:
        found = failure.diagnostics
    return [each.hint for each in found if each.code is Code.THOUSANDS_SEPARATOR]


def spellings(field, items):
    """In a condition and in a named set, before and after `fmt`."""
    for text in (
        f"rule a: drop if {field} in {{ {items} }}",
        f"set s = {{{items}}} set t = s + {{}} + s\nrule a: drop if {field} in t or {field} in s",
    ):
        yield text
        yield (once := format_policy(Source("policy.xdpp", text)))
        assert format_policy(Source("policy.xdpp", once)) == once


@pytest.mark.parametrize(("field", "items", "meant"), SLIPS)
def test_a_grouped_number_in_braces_gets_a_warning(field, items, meant):
    for text in spellings(field, items):
        (hint,) = hints_of(text)
        assert hint.startswith(f"write `{meant}`")


@pytest.mark.parametrize(("field", "items"), LISTS)
def test_a_list_without_spaces_gets_none(field, items):
    for text in spellings(field, items):
        assert checked(text).warnings == ()


def test_cpus_are_judged_too():
    assert len(hints_of("rule a: steer cpus { 1,000 }")) == 1
    assert hints_of("rule a: steer cpus { 1,129 }") == []


@pytest.mark.parametrize("separator", [",", ".", "_", "'", " ", "\u00a0", "\u202f"])
@pytest.mark.parametrize(
    "text",
    [
        "rule a: drop over {}/s",
        "rule a: drop over 5/s burst {}",
        "rule a: drop over 5/s per src track {}",
        "rule a: drop if length > {}",
        "rule a: drop if dport == {}",
        "rule a: drop if dport in {}",
        "rule a: steer cpus {{ 1 }} queue {}",
        "dynamic set d size {}",
        'set a = file "a" min {}',
        'test "t" {{ gre ::1 > ::2 times {} => pass }}',
    ],
)
def test_elsewhere_it_is_an_error_that_says_what_to_write(text, separator):
    assert errors_of(text.format(f"1{separator}500"))[0].hint.endswith("write `1500`")


@pytest.mark.parametrize("text", ["rule a: drop over 1,500kbit/s", 'test "t" { wait 1,500ms }'])
def test_so_it_is_before_a_unit(text):
    assert errors_of(text)[0].hint.endswith("write `1500`")
