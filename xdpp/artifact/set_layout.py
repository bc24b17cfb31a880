"""The `index` map of a dynamic set. templates/include/dynamic.h says what it holds."""

from typing import NamedTuple

HEADER_BYTES, NODE_BYTES, WIDE_HINT_BYTES, MOST_EDITS = 128, 32, 8192, 256
LEAST_FLAT = 2000  # entries; fewer are as quick to find by their hints

_LEAST_BITS, _MOST_FLAT = 9, 2**20


class FlatRoom(NamedTuple):
    leaves: int
    buckets: int
    nodes: int


class IndexShape:
    """For up to 2^bits entries. Each member's name gives its place."""

    def __init__(self, bits: int) -> None:
        self.bits, count, self.size = bits, 2**bits, HEADER_BYTES
        # Of the operator's entries. Expired ones linger, and a list stays until the next is in.
        self.most_stored: int = 2 * count
        self.tags = self._take(2 * count)
        self.places = self._take(8 * count)
        self.soonest = self._take(16 * count)
        self.nodes = self._take(NODE_BYTES * count)
        self.listed_expiries = self._take(8 * count)
        self.host_hints = self._take(2 * count)
        self.wide_hints = self._take(2 * WIDE_HINT_BYTES)
        self.flat: FlatRoom | None = None
        if (count := min(count, _MOST_FLAT)) >= LEAST_FLAT:
            # A prefix makes one leaf, or mostly one piece, or two keys of the tree.
            self.flat = FlatRoom(min(count + 2, 2**16), max(count, 2**13), 2 * count // 7 + 64)
            self.blocks = self._take(2 * 2**16)
            self.leaves = self._take(32 * self.flat.leaves)
            self.pieces = self._take(8 * self.flat.buckets)
            self.tree = self._take(128 * self.flat.nodes)
        self.edits = self._take(16 + NODE_BYTES * MOST_EDITS)

    def _take(self, size: int) -> slice:
        self.size += size
        return slice(self.size - size, self.size)


def bits_for(size: int) -> int:
    return max(_LEAST_BITS, (size - 1).bit_length())
