"""Narrows down which old rule and which new rule can decide the same packet."""

from bisect import bisect_left
from collections.abc import Container, Iterator
from itertools import accumulate

from xdpp.compiler.equivalence.diff.narrowing import longest_run
from xdpp.compiler.equivalence.diff.versions import Pairs, Version, pair_up
from xdpp.compiler.symbolic.reachability import Reachability


def decider_pairs(old: Version, new: Version) -> Iterator[tuple[int, int]]:
    """Has every such pair that does not act alike, and may have others.

    If unchanged rules decide a packet in both versions, they are the same rule; so one of each
    pair has changed or moved.
    """
    unchanged = _unchanged_rules(old, new)
    old_kept, new_kept = {pair[0] for pair in unchanged}, {pair[1] for pair in unchanged}
    yield from _pairs(old.reach, old_kept, new.reach)
    for theirs, mine in _pairs(new.reach, new_kept, old.reach):
        if mine in old_kept:
            yield mine, theirs


def _pairs(
    here: Reachability, kept: Container[int], there: Reachability
) -> Iterator[tuple[int, int]]:
    """A rule pairs with none if its twin on this side has stopped all its packets already."""
    stopping = [index for index, stops in enumerate(here.stops) if stops]
    first_here = {here.matches[index]: index for index in reversed(stopping)}
    twins = [
        first_here.get(packets, len(here.stops)) if stops else -1
        for packets, stops in zip(there.matches, there.stops, strict=True)
    ]
    latest_twin = list(accumulate(twins, max))
    for index in stopping:
        if index not in kept:
            start, box = bisect_left(latest_twin, index), here.sieve.boxes[index]
            met = there.until_stopped(here.matches[index], start, box)
            yield from ((index, other) for other in met if twins[other] >= index)


def _unchanged_rules(old: Version, new: Version) -> Pairs:
    """A longest run of rules that fire and act alike in both versions, and in the same order."""
    pairs = pair_up(
        (old, range(len(old.rules))),
        (new, range(len(new.rules))),
        lambda side, n: (side.reach.matches[n], side.rules[n].action, side.rules[n].log),
    )
    return longest_run(pairs)
