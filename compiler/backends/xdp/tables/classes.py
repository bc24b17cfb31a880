"""A table that gives a number to each stretch of a field's values."""

from typing import NamedTuple

import numpy as np

from xdpp.artifact.tables.sorted_edges import sorted_table
from xdpp.artifact.tables.table import Array, Lookup, narrowest_array
from xdpp.artifact.tables.tree import tree_table
from xdpp.model.fields import Field
from xdpp.model.prefix import Family
from xdpp.model.ranges import Integers, Ranges


class ClassTable(NamedTuple):
    argument: str  # the C type of the value
    rank: Lookup  # gives an index into `classes`
    classes: Array

    @property
    def arrays(self) -> list[Array]:
        return [*self.rank.arrays, self.classes]


def class_table(field: Field, edges: Integers, classes: Integers) -> ClassTable:
    """A value with n edges at or below it gets `classes[n]`. There must be an edge."""
    if not field.is_address:
        last = min(int(edges[-1]), field.maximum + 1)  # which an absent field counts as
        each = classes[edges.searchsorted(np.arange(last + 1), side="right")]
        rank = Lookup("at_most", (), (last,), 2)
        return ClassTable("u32", rank, narrowest_array("classes", each))
    table = (tree_table if field.family is Family.IPV6 else sorted_table)(Ranges(edges))
    (rank,) = table.lookups
    return ClassTable(table.argument, rank, narrowest_array("classes", classes))
