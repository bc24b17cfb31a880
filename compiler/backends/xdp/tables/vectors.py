"""For one field of a classifier: which terms each value satisfies, as a vector with a bit for each.

Whole vectors would take memory that grows with the square of the rules. So each is cut into groups
of up to a cache line, and a group has only as many distinct lines as its own terms have edges.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from operator import xor
from typing import NamedTuple

import numpy as np

from xdpp.artifact.tables.table import CACHE_LINE, Array, array_of
from xdpp.compiler.backends.xdp.tables.classes import ClassTable, class_table
from xdpp.model.fields import Field
from xdpp.model.ranges import Ranges

MOST_WORDS, MOST_GROUPS = CACHE_LINE // 8, 64


class Vectors(NamedTuple):
    """A value's class picks a row: a word that marks its non-empty groups, and their lines."""

    classes: ClassTable
    rows: Array
    row_count: int
    row_bytes: int
    lines: Array
    line_count: int
    is_wide: bool  # whether a line's number takes 32 bits, and not 16

    @property
    def arrays(self) -> list[Array]:
        return [*self.classes.arrays, self.rows, self.lines]


def vectors(field: Field, tests: Sequence[Ranges | None], words: int) -> Vectors:
    """`tests` has the values that each term allows; None is any. A line has so many words."""
    size = 64 * words
    groups = [_flips(tests[n : n + size]) for n in range(0, len(tests), size)]
    edges = sorted({edge for flips in groups for edge in flips})
    places = {edge: place for place, edge in enumerate(edges)}
    lines = {0: 0}
    chosen = np.zeros((len(edges), len(groups)), dtype=np.int64)
    for number, flips in enumerate(groups):
        own = sorted(flips)
        held = accumulate((flips[edge] for edge in own), xor)
        found = [lines.setdefault(bits, len(lines)) for bits in held]
        lengths = np.diff([*(places[edge] for edge in own), len(edges)])
        chosen[:, number] = np.repeat(found, lengths)

    is_wide = len(lines) > 2**16
    numbers = chosen.astype("<u4" if is_wide else "<u2").view(np.uint8)
    marks = np.zeros((len(edges), MOST_GROUPS), dtype=np.bool_)
    marks[:, : len(groups)] = chosen > 0
    padding = np.zeros((len(edges), -numbers.shape[1] % 8), dtype=np.uint8)
    every_row = np.hstack((np.packbits(marks, axis=1, bitorder="little"), numbers, padding))
    rows, classes = np.unique(every_row.view(f"V{every_row.shape[1]}").ravel(), return_inverse=True)
    content = np.frombuffer(b"".join(bits.to_bytes(8 * words, "little") for bits in lines), "u1")
    return Vectors(
        # Every group has an edge at zero, so no value lies below them all.
        classes=class_table(field, Ranges(edges).bounds, np.concatenate(([0], classes))),
        rows=array_of("u64", "rows", rows, 8),
        row_count=len(rows),
        row_bytes=rows.itemsize,
        lines=array_of("u64", "lines", content, 8),
        line_count=len(lines),
        is_wide=is_wide,
    )


def _flips(tests: Sequence[Ranges | None]) -> dict[int, int]:
    """The bits that change at each edge."""
    users: dict[Ranges | None, int] = defaultdict(int)
    for bit, values in enumerate(tests):
        users[values] |= 1 << bit
    flips = defaultdict(int, {0: users.pop(None, 0)})
    for values, bits in users.items():
        assert values is not None
        for edge in values.bounds.tolist():
            flips[edge] ^= bits
    return flips
