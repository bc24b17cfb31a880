"""Finds the named sets that changed, and sums up how."""

import heapq
from collections.abc import Collection, Iterator
from itertools import count

from xdpp.compiler.equivalence.diff.traffic import OLD_MARK
from xdpp.model.addresses import AddressSet
from xdpp.model.conditions import Condition, In, map_children
from xdpp.model.difference import SetChange
from xdpp.model.policy import NumberSet, Policy

_LARGEST = 3


def changed_sets(old: Policy, new: Policy) -> set[str]:
    return {n for n in old.sets if n in new.sets and _differ(old.sets[n], new.sets[n])}


def marked_old(condition: Condition, changed: Collection[str]) -> Condition:
    """Tells the old contents of a set from the new."""
    if not changed:
        return condition
    if isinstance(condition, In) and condition.set_name in changed:
        return In(condition.field, condition.values, f"{condition.set_name}{OLD_MARK}")
    return map_children(condition, lambda child: marked_old(child, changed))


def set_changes(old: Policy, new: Policy) -> Iterator[SetChange]:
    for name, after in new.sets.items():
        before = old.sets.get(name)
        if isinstance(before, AddressSet) and isinstance(after, AddressSet) and before != after:
            added, largest_added = _tally(after - before)
            removed, largest_removed = _tally(before - after)
            yield SetChange(name, added, removed, largest_added, largest_removed)


def _differ(old: object, new: object) -> bool:
    """An earlier release read a set of numbers for fewer fields."""
    if isinstance(old, NumberSet) and isinstance(new, NumberSet):
        return not old.by_field.items() <= new.by_field.items()
    return old != new


def _tally(addresses: AddressSet) -> tuple[int, tuple[str, ...]]:
    """How many prefixes, and the shortest few."""
    counter = count()
    prefixes = (prefix for prefix, _ in zip(addresses.prefixes(), counter, strict=False))
    largest = heapq.nsmallest(_LARGEST, prefixes, key=lambda prefix: prefix.length)
    return next(counter), tuple(map(str, largest))
