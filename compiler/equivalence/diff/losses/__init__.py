"""Finds the safeguards that a change gives up, which it can do with no change to any packet."""

from collections.abc import Iterator

from xdpp.compiler.equivalence.diff.losses.assertions import lost_assertions
from xdpp.compiler.equivalence.diff.losses.dynamic_sets import lost_dynamic_sets
from xdpp.compiler.equivalence.diff.losses.expectations import lost_expectations
from xdpp.model.difference import Loss
from xdpp.model.policy import Policy


def find_losses(old: Policy, new: Policy, old_label: str) -> Iterator[Loss]:
    for find in (lost_assertions, lost_expectations, lost_dynamic_sets):
        yield from find(old, new, old_label)
