"""An IPv4 set of any shape: its sorted edges, with an index on the top bits of the address."""

import numpy as np

from xdpp.compiler.model.ranges import Ranges
from xdpp.compiler.xdp.tables.table import Lookup, Table, array_of

_EDGES_A_STRETCH = 4  # on average; the index then takes a quarter as much memory as the edges
_MOST_INDEX_BITS = 22


def sorted_table(values: Ranges) -> Table:
    points = values.bounds
    index_bits = min(max(1, (len(points) // _EDGES_A_STRETCH).bit_length()), _MOST_INDEX_BITS)
    stretch_starts = np.arange(2**index_bits + 1, dtype=np.int64) << 32 - index_bits
    index = points.searchsorted(stretch_starts, side="right")
    steps = max(1, int(np.diff(index).max()).bit_length())
    edges = np.full(len(points) + 2**steps, 2**32 - 1, dtype="<u4")
    edges[: len(points)] = np.maximum(points - 1, 0)  # no search starts before a point at zero
    arrays = array_of("u32", "index", index.astype("<u4")), array_of("u32", "edges", edges)
    lookup = Lookup("in_sorted_edges", arrays, (index_bits, len(points), steps), 4 + 2 * steps)
    return Table(f"a sorted array with a {index_bits}-bit index", "u32", (lookup,))
