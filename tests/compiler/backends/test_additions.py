from hypothesis import given, strategies as st

from xdpp.compiler.backends.iptables.additions import additions
from xdpp.model.addresses import prefixes_of
from xdpp.model.prefix import FAMILIES, Family
from xdpp.model.ranges import Ranges


@given(st.sampled_from(FAMILIES), st.data())
def test_the_lines_are_the_fewest_prefixes(family, data):
    bounds = data.draw(st.sets(st.integers(0, 2**family.bits - 1), max_size=80))
    members = Ranges(sorted(bounds) + [2**family.bits] * (len(bounds) % 2))
    prefixes = list(prefixes_of(family, members))
    if all(prefix.length for prefix in prefixes):
        expected = "".join(f"add s {prefix}\n" for prefix in prefixes)
        assert b"".join(additions("s", family, members)).decode() == expected


def test_everything_is_two_halves():
    text = b"".join(additions("s", Family.IPV4, Ranges([0, 2**32])))
    assert text == b"add s 0.0.0.0/1\nadd s 128.0.0.0/1\n"
