"""Sums up how each named address set changed."""

import heapq
from collections.abc import Iterator
from itertools import count

from xdpp.model.addresses import AddressSet
from xdpp.model.difference import SetChange
from xdpp.model.policy import Policy

_LARGEST = 3


def set_changes(old: Policy, new: Policy) -> Iterator[SetChange]:
    for name, after in new.sets.items():
        before = old.sets.get(name)
        if isinstance(before, AddressSet) and isinstance(after, AddressSet) and before != after:
            added, largest_added = _tally(after - before)
            removed, largest_removed = _tally(before - after)
            yield SetChange(name, added, removed, largest_added, largest_removed)


def _tally(addresses: AddressSet) -> tuple[int, tuple[str, ...]]:
    """How many prefixes, and the shortest few."""
    counter = count()
    prefixes = (prefix for prefix, _ in zip(addresses.prefixes(), counter, strict=False))
    largest = heapq.nsmallest(_LARGEST, prefixes, key=lambda prefix: prefix.length)
    return next(counter), tuple(map(str, largest))
