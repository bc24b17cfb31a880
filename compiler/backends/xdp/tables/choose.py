"""Picks a table by the shape of the set."""

import numpy as np

from xdpp.artifact.tables.blocks import block_table
from xdpp.artifact.tables.sorted_edges import sorted_table
from xdpp.artifact.tables.table import Lookup, Table, array_of
from xdpp.artifact.tables.tree import tree_table
from xdpp.model.fields import Field
from xdpp.model.prefix import Family
from xdpp.model.ranges import Ranges

_WORTH_BLOCKS = 2000  # ranges; below this, the fixed size of a block table is not worth it


def build_table(field: Field, values: Ranges) -> Table:
    if not field.is_address:
        return _bitmap(values)
    if field.family is Family.IPV6:
        return tree_table(values)
    blocks = block_table(values) if values.span_count >= _WORTH_BLOCKS else None
    return blocks or sorted_table(values)


def _bitmap(values: Ranges) -> Table:
    members = values.bounds.searchsorted(np.arange(values.last + 1), side="right") & 1
    bits = array_of("u8", "bits", np.packbits(members, bitorder="little"))
    return Table("a bitmap", "u32", (Lookup("in_bitmap", (bits,), (bits.count,), weight=3),))
