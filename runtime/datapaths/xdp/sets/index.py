"""A set's `index` map, which commands share with the running program."""

from mmap import mmap
from typing import Literal

from xdpp.artifact.set_layout import IndexShape

INHERITED_LENGTHS = 24


class _Member:
    """Of `struct set_header`. Each is read and written whole, so a packet sees no half of one."""

    def __init__(self, offset: int, size: Literal[4, 8]) -> None:
        self._size, self._number = size, offset // size

    def __get__(self, index: "Index", _owner: object) -> int:
        return index.numbers[self._size][self._number]

    def __set__(self, index: "Index", value: int) -> None:
        index.numbers[self._size][self._number] = value


class Index:
    seed, state, flat_until = _Member(0, 8), _Member(8, 8), _Member(16, 8)
    size, listed = _Member(36, 4), _Member(40, 4)
    bucket_count, tree_depth = _Member(44, 4), _Member(48, 4)
    # For commands alone.
    stored = _Member(52, 4)  # the operator's entries, expired ones too
    hinted = _Member(56, 4)  # how many hints were set since the flat tables were made
    is_unfinished = _Member(60, 4)  # so a killed edit has left the counts wrong
    # The packet path's.
    held, used = _Member(68, 4), _Member(88, 4)
    evictions, refusals = _Member(72, 8), _Member(80, 8)

    def __init__(self, memory: mmap, bits: int) -> None:
        self.memory, self.shape = memory, IndexShape(bits)
        self.numbers = {4: memoryview(memory).cast("I"), 8: memoryview(memory).cast("Q")}

    def view(self, member: slice) -> memoryview:
        return memoryview(self.memory)[member]
