import ipaddress
from unittest.mock import patch

from hypothesis import given, settings, strategies as st

from tests.lists.support import FORMATS, outcome, read
from xdpp.common.diagnostics import Diagnostic
from xdpp.lists.fast import FastPath
from xdpp.lists.lines import Block
from xdpp.lists.request import AddressList

seeded = settings(derandomize=True, max_examples=150, deadline=None)

ITEMS = [
    *("10.0.0.1", "010.000.00.9", "255.255.255.255", "0.0.0.0", "10.0.0.256", "10.0.0.0001"),
    *("10.0.0.0/8", "10.1.2.3/016", "10.0.0.0/0", "10.0.0.0/33", "10.0.0.0/", "10.0.0", "1..2.3"),
    *("::", "::1", "2001:DB8::/32", "2001:db8::1/64", "1::/129", "1:2:3:4:5:6:7:8", "1:::2"),
    *("::ffff:10.0.0.1", "ffff::/0", "1:2:3:4:5:6:7::", "255.255.0.0", "0.0.0.255"),
]
NOISE = [
    *(" ", "  ", "\t", ",", ";", "|", "#", "//", "-", " - ", "/", "/24", '"', ":80", ".", "\xa0"),
    *("to ", "mask ", "note", "abc", "é", "1", "3", "007", "2.5", "12345678901", "[.]", "%"),
]
LINES = st.tuples(
    st.sampled_from([*ITEMS, "", " "]),
    st.sampled_from(["", "@", "@", "@"]),  # stands for the table's delimiter
    st.lists(st.sampled_from(ITEMS + NOISE * 2), max_size=3).map("".join),
).map("".join)
CLAUSES = st.sampled_from(
    [{}, {"field": 1}, {"where": [(2, ">=", 3)]}, {"where": [(2, "!=", 7), (2, "<", 3.5)]}]
)


@seeded
@given(st.lists(LINES, min_size=5, max_size=30), st.sampled_from(" \t,;|"), CLAUSES, st.booleans())
def test_the_fast_path_equals_the_slow_path(lines, delimiter, clause, lenient):
    opening = ["9.0.0.1@3", "9.0.0.3@1", *["9.0.0.5"] * (delimiter == " ")]
    content = "\n".join(opening + lines).replace("@", delimiter)
    with patch("xdpp.lists.shapes.SAMPLE_LINES", len(opening)):
        fast = outcome(content, lenient=lenient, **clause)
        with patch.object(FastPath, "suits", return_value=False):
            assert outcome(content, lenient=lenient, **clause) == fast


def test_ordinary_lines_take_the_fast_path():
    block = Block(1, b"# x\n10.0.0.1\n\n10.0.0.0/8\t5\n2001:db8::/32  # x\n10.0.0.1 - 10.0.0.2\n")
    batches, rest = FastPath(" ", ()).read(block)
    assert ([len(batch.firsts) for batch in batches], rest) == (
        [2, 1],
        [(6, "10.0.0.1 - 10.0.0.2")],
    )


NETWORKS = st.one_of(
    st.tuples(st.integers(0, 2**32 - 1), st.integers(0, 32)).map(
        lambda pair: ipaddress.IPv4Network(pair, strict=False)
    ),
    st.tuples(st.integers(0, 2**128 - 1), st.integers(0, 128)).map(
        lambda pair: ipaddress.IPv6Network(pair, strict=False)
    ),
)
FORMS = ["{0}", "{0}\t7", "7,{0}", "{1}-{2}", "{1} - {2} , 0 , x", '{{"net": "{0}"}}']


@seeded
@given(st.lists(NETWORKS, min_size=2, max_size=8), st.sampled_from(FORMS))
def test_it_agrees_with_the_standard_library(networks, form):
    found, _ = read("\n".join(form.format(net, net[0], net[-1]) for net in networks))
    expected = [
        merged
        for version in (4, 6)
        for merged in ipaddress.collapse_addresses(n for n in networks if n.version == version)
    ]
    assert [ipaddress.ip_network(str(p)) for p in found.addresses.prefixes()] == expected


@seeded
@given(
    st.sampled_from([path.read_bytes() for path in sorted(FORMATS.iterdir())]),
    st.lists(
        st.tuples(
            st.integers(0, 300),
            st.integers(0, 5),
            st.binary(max_size=3) | st.sampled_from(ITEMS + NOISE).map(str.encode),
        ),
        max_size=4,
    ),
    CLAUSES,
)
def test_damage_gives_a_result_or_a_diagnostic(content, edits, clause):
    for place, lost, patch_bytes in edits:
        place %= len(content)
        content = content[:place] + patch_bytes + content[place + lost :]
    assert isinstance(outcome(content, **clause)[0], AddressList | Diagnostic)
