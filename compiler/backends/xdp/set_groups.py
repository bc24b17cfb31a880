"""Joins the sets that one address is tested against, so that one lookup answers for all."""

from collections.abc import Container, Iterable
from typing import NamedTuple

import numpy as np

from xdpp.compiler.backends.xdp.tables.classes import ClassTable, class_table
from xdpp.model.conditions import Condition, In, walk
from xdpp.model.fields import Field
from xdpp.model.prefix import Family
from xdpp.model.ranges import Ranges

MOST_COMPARES = 6  # a smaller set needs no table
MOST_SETS = 31  # the answer has a bit for each, above one that says it is known
# Past this the search misses the cache. Large IPv4 sets need no search, and are quicker apart.
_MOST_SPANS = {Family.IPV4: 2**15, Family.IPV6: 200_000}


class SetGroup(NamedTuple):
    field: Field
    members: dict[Ranges, In]
    table: ClassTable

    def bit_of(self, values: Ranges) -> int:
        return 1 + list(self.members).index(values)


def set_groups(conditions: Iterable[Condition], lists: Container[In]) -> list[SetGroup]:
    tested: dict[Field, dict[Ranges, In]] = {}
    for test in (each for whole in conditions for each in walk(whole) if isinstance(each, In)):
        if test.field.is_address and (test.values.span_count > MOST_COMPARES or test in lists):
            tested.setdefault(test.field, {}).setdefault(test.values, test)
    groups = []
    for field, tests in tested.items():
        assert field.family
        members = sorted(list(tests)[:MOST_SETS], key=lambda values: values.span_count)
        while sum(values.span_count for values in members) > _MOST_SPANS[field.family]:
            members.pop()
        if len(members) > 1:
            chosen = {values: test for values, test in tests.items() if values in members}
            groups.append(SetGroup(field, chosen, _table(field, list(chosen))))
    return groups


def _table(field: Field, members: list[Ranges]) -> ClassTable:
    edges = np.unique(np.concatenate([values.bounds for values in members]))
    flips = np.zeros(len(edges) + 1, dtype=np.int64)
    flips[0] = 1
    for bit, values in enumerate(members, start=1):
        flips[edges.searchsorted(values.bounds.astype(edges.dtype)) + 1] ^= 1 << bit
    return class_table(field, edges, np.bitwise_xor.accumulate(flips))
