import operator

import numpy as np
from hypothesis import given, strategies as st

from xdpp.model.conditions import flag_patterns
from xdpp.model.ranges import Ranges

spans = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 8)), max_size=6)
# Around the point where int64 gives way to Python's integers, and far beyond it.
bases = st.sampled_from([0, 2**62 - 20, 2**63 - 20, 2**128 - 50])


def both_ways(base, pairs):
    inclusive = [(base + first, base + first + extra) for first, extra in pairs]
    return Ranges.from_spans(inclusive), {
        n for first, last in inclusive for n in range(first, last + 1)
    }


@given(bases, bases, spans, spans)
def test_ranges_behave_as_sets(base, other_base, one, other):
    (a, a_set), (b, b_set) = both_ways(base, one), both_ways(other_base, other)
    for got, expected in ((a | b, a_set | b_set), (a & b, a_set & b_set), (a - b, a_set - b_set)):
        assert (got, hash(got), got.size) == (
            Ranges.of(*expected),
            hash(Ranges.of(*expected)),
            len(expected),
        )
    assert (a <= b) == (a_set <= b_set)
    assert {
        n for start in (base, other_base) for n in range(start - 1, start + 50) if n in a
    } == a_set


@given(bases, st.integers(28, 36))
def test_small_and_large_sets_agree_where_they_meet(base, count):
    members = range(base, base + 2 * count, 2)
    listed, combined = Ranges.of(*members), Ranges.of(*members[::2]) | Ranges.of(*members[1::2])
    assert (listed, hash(listed), listed.digest()) == (combined, hash(combined), combined.digest())
    assert (listed.first, listed.last, listed.size) == (members[0], members[-1], count)
    assert [n for n in range(base - 1, members.stop + 1) if n in combined] == list(members)
    assert listed != Ranges.of(*members[1:])


@given(bases, bases, spans, st.sets(st.integers(0, 30), max_size=5))
def test_a_large_set_combines_with_a_small_one(base, other_base, pairs, extra):
    large_set = {base + n for n in (*range(3, 123, 3), *extra)}
    large, (small, small_set) = Ranges.of(*large_set), both_ways(other_base, pairs)
    for combine in (operator.or_, operator.and_, operator.sub):
        assert combine(large, small) == Ranges.of(*combine(large_set, small_set))
        assert combine(small, large) == Ranges.of(*combine(small_set, large_set))


@given(spans)
def test_arrays_merge_as_spans_do(pairs):
    firsts, extras = (np.array([pair[side] for pair in pairs], dtype=np.int64) for side in (0, 1))
    assert Ranges.from_arrays(firsts, firsts + extras) == both_ways(0, pairs)[0]


@given(st.sets(st.integers(0, 255)))
def test_flag_patterns_match_just_their_set(members):
    patterns = flag_patterns(Ranges.of(*members))
    assert {
        n for n in range(256) if any(n & mask == wanted for mask, wanted in patterns)
    } == members


@given(st.sampled_from([0, 2**32 - 49]), spans)
def test_narrow_arrays_do_not_wrap(base, pairs):
    firsts, extras = (np.array([pair[side] for pair in pairs], dtype=np.uint32) for side in (0, 1))
    assert Ranges.from_arrays(base + firsts, base + firsts + extras) == both_ways(base, pairs)[0]
