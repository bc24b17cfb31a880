"""An IPv6 set, as a static B-tree. Real lists crowd into a few /16s, so top bits index badly."""

import numpy as np
from numpy.typing import NDArray

from xdpp.artifact.tables.table import CACHE_LINE, Lookup, Table, array_of
from xdpp.model.ranges import Ranges

_NODE_KEYS = 7
_LOW_63_BITS = 2**63 - 1
_ABOVE_EVERY_KEY = 2**63


def tree_table(values: Ranges, *, is_wide: bool = False) -> Table:
    """Four trees of one depth, one for each value of the top two bits, stored level by level."""
    points = values.bounds.astype(object)
    points = points[points < 2**128]
    keys = np.stack((points >> 63 & _LOW_63_BITS, points & _LOW_63_BITS), axis=1).astype(np.uint64)
    starts = np.searchsorted((points >> 126).astype(np.int64), range(5))
    trees = [(keys[starts[top] : starts[top + 1]], int(starts[top])) for top in range(4)]
    is_wide |= bool(keys[:, 1].any())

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

    tree, depth = np.concatenate(levels), len(levels)
    lines = tree.transpose(0, 2, 1) if is_wide else tree[:, :, 0]
    array = array_of("struct tree_node", "nodes", lines.astype("<u8"), CACHE_LINE)
    constants, weight = (len(tree), depth, int(is_wide), depth), (10 << is_wide) * depth
    lookup = Lookup("rank_in_tree", (array,), constants, weight, gives_rank=True)
    description = f"a B-tree of depth {depth} on {64 << is_wide}-bit keys"
    return Table(description, "struct address", (lookup,))


def _nodes(keys: NDArray[np.uint64], first: int) -> NDArray[np.uint64]:
    count = len(keys) // 8 + 1
    nodes = np.full((count * 8, 2), (_ABOVE_EVERY_KEY, 0), dtype=np.uint64)
    nodes[: len(keys)] = keys
    nodes[_NODE_KEYS::8, 0] = first + 8 * np.arange(count)
    return nodes.reshape(count, 8, 2)
