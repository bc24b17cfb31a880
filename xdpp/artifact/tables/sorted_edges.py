"""An IPv4 set of any shape: its sorted edges, with an index that says where to start the search."""

import numpy as np

from xdpp.artifact.tables.table import Array, Lookup, Table, array_of
from xdpp.model.ranges import Integers, Ranges

_EDGES_A_STRETCH = 4  # on average; the index then takes a quarter as much memory as the edges
_MOST_INDEX_BITS = 22
_ZONE_BITS = 20  # of an address, as in tables.h
_MOST_USUAL_STEPS = 4
_CROWDED, _MOST_FOR_ZONES = 32, 2**16


def sorted_table(values: Ranges) -> Table:
    points = values.bounds
    index_bits = min(max(1, (len(points) // _EDGES_A_STRETCH).bit_length()), _MOST_INDEX_BITS)
    starts = np.arange(2**index_bits, dtype=np.int64) << 32 - index_bits
    arrays, steps, usual = _indexed(points, starts)
    if 2**steps > _CROWDED and len(points) <= _MOST_FOR_ZONES:
        return _zoned(points)
    constants = index_bits, len(points), steps, usual
    lookup = Lookup("rank_in_sorted_edges", arrays, constants, 4 + 2 * steps, gives_rank=True)
    return Table(f"a sorted array with a {index_bits}-bit index", "u32", (lookup,))


def _zoned(points: Integers) -> Table:
    """Networks crowd into a few places. So each /12 has an index as fine as its own edges need."""
    counts = np.bincount(points[points < 2**32] >> _ZONE_BITS, minlength=2**32 >> _ZONE_BITS)
    bits = [min(int(count).bit_length() + 1, _ZONE_BITS) if count > 2 else 0 for count in counts]
    shifts = _ZONE_BITS - np.array(bits)
    cells = 1 << _ZONE_BITS - shifts
    firsts = cells.cumsum() - cells
    widths = np.repeat(1 << shifts, cells)
    arrays, steps, usual = _indexed(points, widths.cumsum() - widths)
    zones = array_of("u32", "zones", (firsts << 5 | shifts).astype("<u4"))
    constants = len(widths), len(points), steps, usual
    lookup = Lookup("rank_in_zones", (zones, *arrays), constants, 6 + 2 * steps, gives_rank=True)
    return Table("a sorted array with an index of two levels", "u32", (lookup,))


def _indexed(points: Integers, stretch_starts: Integers) -> tuple[tuple[Array, ...], int, int]:
    """The index and the edges; the steps of the longest search, and of nearly all others."""
    index = points.searchsorted(np.append(stretch_starts, 2**32), side="right")
    steps = max(1, int(np.diff(index).max()).bit_length())
    edges = np.full(len(points) + 2**steps, 2**32 - 1, dtype="<u4")
    edges[: len(points)] = np.maximum(points - 1, 0)  # no search starts before a point at zero
    crowds = np.repeat(np.diff(index), np.diff(index))  # for each edge, the size of its stretch
    usual = max(1, int(np.quantile(crowds, 0.95)).bit_length()) if len(crowds) else 1
    arrays = array_of("u32", "index", index.astype("<u4")), array_of("u32", "edges", edges)
    return arrays, steps, min(usual, _MOST_USUAL_STEPS)
