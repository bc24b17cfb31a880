"""For one field of a classifier: which terms each value satisfies, as a vector with a bit for each.

Whole vectors would take memory that grows with the square of the rules. So each is cut into groups
of up to a cache line, and a group has only as many distinct lines as its own terms have edges.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from operator import xor
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdpp.artifact.tables.table import CACHE_LINE, Array, array_of
from xdpp.compiler.backends.xdp.tables.classes import ClassTable, class_table
from xdpp.model.fields import Field
from xdpp.model.ranges import Ranges

MOST_WORDS, MOST_GROUPS = CACHE_LINE // 8, 64
_SAMPLES = 256


class Vectors(NamedTuple):
    """A value's class picks a row: a word that marks its non-empty groups, and their lines."""

    classes: ClassTable
    rows: Array
    row_count: int
    row_bytes: int
    lines: Array
    line_count: int
    is_wide: bool  # whether a line's number takes 32 bits, and not 16
    usual: NDArray[np.intp]  # for some of the terms, the class of a value that it allows

    @property
    def arrays(self) -> list[Array]:
        return [*self.classes.arrays, self.rows, self.lines]

    def line_numbers(self, groups: int) -> NDArray[np.unsignedinteger]:
        """By class and group."""
        rows = np.frombuffer(self.rows.data, "u1", self.row_count * self.row_bytes)
        numbers = rows.reshape(self.row_count, -1)[:, 8:]
        return numbers.view("<u4" if self.is_wide else "<u2")[:, :groups]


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
    rows, classes = _distinct(every_row.view(f"V{every_row.shape[1]}").ravel())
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
        usual=classes[[bisect(edges, value) - 1 for value in _usual_values(field, tests)]],
    )


def _distinct(rows: NDArray[np.void]) -> tuple[NDArray[np.void], NDArray[np.intp]]:
    """In the order of their values, so that neighbouring classes are alike."""
    _, firsts, numbers = np.unique(rows, return_index=True, return_inverse=True)
    return rows[np.sort(firsts)], np.argsort(np.argsort(firsts))[numbers]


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


def _usual_values(field: Field, tests: Sequence[Ranges | None]) -> list[int]:
    random = Random(field.name)
    sampled = (each or field.domain for each in tests[:: len(tests) // _SAMPLES + 1])
    return [random.randint(*next(iter(each.spans()))) for each in sampled]
