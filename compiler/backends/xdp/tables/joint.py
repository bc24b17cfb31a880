"""A summary of all of a classifier's fields together, for rules that overlap a lot.

Each field then marks nearly every group by itself. So neighbouring classes are joined into cells,
and each combination of cells marks just the groups that have a term which meets it.
"""

from functools import reduce
from math import prod
from operator import and_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdpp.artifact.tables.table import Array, array_of
from xdpp.compiler.backends.xdp.tables.vectors import Vectors

WORTH_IT = 4  # groups that the fields' own summaries mark for a usual packet
_CELLS_A_TERM, _MOST_CELLS = 16, 2**17

_Bits = NDArray[np.uint64]  # by cell, group and word


class Joint(NamedTuple):
    marks: Array
    axes: list[tuple[int, int]]  # for each field, the shift from a class to its cell, and a stride


def joint_summary(fields: list[Vectors], groups: int, words: int) -> Joint | None:
    numbers = [each.line_numbers(groups) for each in fields]
    marked = (own[each.usual] > 0 for each, own in zip(fields, numbers, strict=True))
    if len(fields) < 2 or reduce(and_, marked).sum(axis=1).mean() < WORTH_IT:
        return None
    lines = (np.frombuffer(each.lines.data, "<u8").reshape(-1, words) for each in fields)
    axes = [_Axis(own[n], each.usual) for each, own, n in zip(fields, lines, numbers, strict=True)]
    while prod(len(e.cells) for e in axes) > min(_CELLS_A_TERM * 64 * words * groups, _MOST_CELLS):
        min((each for each in axes if len(each.cells) > 1), key=lambda each: each.loss).halve()

    sizes = [len(each.cells) for each in axes]
    marks = np.zeros(prod(sizes), "<u8")
    for group in range(groups):
        met = reduce(_crossed, (each.cells[:, group] for each in axes))
        marks |= met.any(axis=1).astype("<u8") << np.uint64(group)
    strides = [(each.shift, prod(sizes[n + 1 :])) for n, each in enumerate(axes)]
    return Joint(array_of("u64", "marks", marks), strides)


class _Axis:
    def __init__(self, cells: _Bits, usual: NDArray[np.intp]) -> None:
        self.cells, self._halved, self._usual, self.shift = cells, cells, usual, -1
        self.halve()

    def halve(self) -> None:
        self.cells, self.shift = self._halved, self.shift + 1
        self._halved = self.cells[::2].copy()
        self._halved[: len(self.cells) // 2] |= self.cells[1::2]
        usual = self._usual >> self.shift
        # How many times more terms a usual packet would seem to meet, with half as many cells.
        self.loss = _count(self._halved[usual >> 1]) / max(_count(self.cells[usual]), 1)


def _count(bits: _Bits) -> int:
    return int(np.count_nonzero(np.unpackbits(bits.view(np.uint8))))


def _crossed(one: _Bits, other: _Bits) -> _Bits:
    return (one[:, None] & other).reshape(-1, one.shape[-1])
