"""Builds the lookup tables of static sets. templates/include/tables.h searches them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from xdpp.compiler.model.fields import Field
from xdpp.compiler.model.prefix import Family
from xdpp.compiler.model.ranges import Ranges

CACHE_LINE = 64

_EDGES_A_STRETCH = 4  # on average; the index then takes a quarter as much memory as the edges
_MOST_INDEX_BITS = 22
_NODE_KEYS = 7
_LOW_63_BITS = 2**63 - 1
_ABOVE_EVERY_KEY = 2**63


@dataclass(frozen=True)
class Array:
    """One member of the C struct that holds every table."""

    element: str
    suffix: str
    count: int
    data: bytes  # whole cache lines


@dataclass(frozen=True)
class Table:
    kind: str  # "bitmap", "ipv4" or "ipv6"
    description: str
    arrays: tuple[Array, ...]
    shape: dict[str, int]  # the constants that its lookup needs
    weight: int

    @property
    def size(self) -> int:
        return sum(len(array.data) for array in self.arrays)


def build_table(field: Field, values: Ranges) -> Table:
    if not field.is_address:
        return _bitmap(values)
    return _ipv4_table(values) if field.family is Family.IPV4 else _ipv6_tree(values)


def _bitmap(values: Ranges) -> Table:
    members = values.bounds.searchsorted(np.arange(values.last + 1), side="right") & 1
    bits = _array("u8", "bits", np.packbits(members, bitorder="little"))
    return Table("bitmap", "a bitmap", (bits,), {}, weight=3)


def _ipv4_table(values: Ranges) -> Table:
    points = values.bounds
    index_bits = min(max(1, (len(points) // _EDGES_A_STRETCH).bit_length()), _MOST_INDEX_BITS)
    stretch_starts = np.arange(2**index_bits + 1, dtype=np.int64) << 32 - index_bits
    index = points.searchsorted(stretch_starts, side="right")
    steps = max(1, int(np.diff(index).max()).bit_length())
    edges = np.full(len(points) + 2**steps, 2**32 - 1, dtype="<u4")
    edges[: len(points)] = np.maximum(points - 1, 0)  # no search starts before a point at zero
    return Table(
        "ipv4",
        f"a sorted array with a {index_bits}-bit index",
        (_array("u32", "index", index.astype("<u4")), _array("u32", "edges", edges)),
        {"index_bits": index_bits, "edge_count": len(points), "steps": steps},
        weight=4 + 2 * steps,
    )


def _ipv6_tree(values: Ranges) -> Table:
    """Four B-trees of one depth, one for each value of the top two bits, stored level by level."""
    points = values.bounds.astype(object)
    points = points[points < 2**128]
    keys = np.stack((points >> 63 & _LOW_63_BITS, points & _LOW_63_BITS), axis=1).astype(np.uint64)
    starts = np.searchsorted((points >> 126).astype(np.int64), range(5))
    trees = [(keys[starts[top] : starts[top + 1]], int(starts[top])) for top in range(4)]
    is_wide = bool(keys[:, 1].any())

    levels: list[NDArray[np.uint64]] = []  # from the leaves up; nodes x 8 words x 2 halves
    while not levels or len(levels[-1]) > 4:
        nodes = [_nodes(tree_keys, first) for tree_keys, first in trees]
        firsts = np.cumsum([0, *map(len, nodes)])
        # The key that a node has no room for separates it from the next, one level up.
        trees = [(each[_NODE_KEYS::8], int(firsts[top])) for top, (each, _) in enumerate(trees)]
        levels.append(np.concatenate(nodes))
    levels.reverse()
    placed = 0
    for level in levels[:-1]:
        placed += len(level)
        level[:, _NODE_KEYS, 0] += np.uint64(placed)

    tree = np.concatenate(levels)
    lines = tree.transpose(0, 2, 1) if is_wide else tree[:, :, 0]
    return Table(
        "ipv6",
        f"a B-tree of depth {len(levels)} on {128 if is_wide else 64}-bit keys",
        (_array("struct ipv6_node", "nodes", lines.astype("<u8"), CACHE_LINE),),
        {"node_count": len(tree), "depth": len(levels), "is_wide": is_wide},
        weight=(20 if is_wide else 10) * len(levels),
    )


def _nodes(keys: NDArray[np.uint64], first: int) -> NDArray[np.uint64]:
    count = len(keys) // 8 + 1
    nodes = np.full((count * 8, 2), (_ABOVE_EVERY_KEY, 0), dtype=np.uint64)
    nodes[: len(keys)] = keys
    nodes[_NODE_KEYS::8, 0] = first + 8 * np.arange(count)
    return nodes.reshape(count, 8, 2)


def _array(element: str, suffix: str, items: NDArray[np.generic], element_size: int = 0) -> Array:
    data = items.tobytes()
    data += bytes(-len(data) % CACHE_LINE)
    return Array(element, suffix, len(data) // (element_size or items.itemsize), data)
