"""One field as diagram variables.

Values that no test tells apart form a class, and the variables spell the number of a class. So a
list of a million prefixes is about one variable. Classes keep the order of the values as far as
small sets go, which makes a prefix or a port range a run of classes, and a small diagram.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from xdpp.compiler.symbolic.bdd import Bdd, Packets, spelled
from xdpp.model.fields import Field
from xdpp.model.ranges import Integers, Ranges

_LARGE_SPANS = 256


class Axis:
    def __init__(self, field: Field, tested: Collection[Ranges], bdd: Bdd) -> None:
        self._bdd = bdd
        # Piece n holds the values from cuts[n] up to cuts[n + 1].
        self._cuts, places = _cut([field.domain, *tested])
        self._places = dict(zip(tested, places[1:], strict=True))
        self._classes = self._classify()
        self._count = int(self._classes.max()) + 1
        self.variables = bdd.add_variables((self._count - 1).bit_length())
        self._from: dict[tuple[int, int], Packets] = {}
        self._encoded: dict[Ranges, Packets] = {}

    def holding(self, values: Ranges) -> Packets:
        """`values` must be one of the tested sets."""
        if (found := self._encoded.get(values)) is None:
            found = self._encoded[values] = self._encode(self._class_bounds(values))
        return found

    def spans_at(self, bits: Sequence[bool]) -> Iterator[tuple[int, int]]:
        """The values of the class that a point names, as inclusive pairs."""
        number = self._class_at(bits)
        first, last = self._ends[:, number]
        for piece in (self._classes[first : last + 1] == number).nonzero()[0]:
            yield int(self._cuts[first + piece]), int(self._cuts[first + piece + 1]) - 1

    def value_at(self, bits: Sequence[bool]) -> int:
        """One of those values."""
        return int(self._cuts[self._ends[0, self._class_at(bits)]])

    def around(self, least: int, greatest: int) -> Packets:
        """These values, and perhaps others."""
        start, stop = (bisect_right(self._cuts, each) for each in (least, greatest))
        classes = self._classes[start - 1 : stop]
        return self._encode([int(classes.min()), int(classes.max()) + 1])

    def lone_values(self) -> dict[int, int]:
        """The class of each value that has one to itself."""
        is_lone = (np.bincount(self._classes)[self._classes] == 1) & (np.diff(self._cuts) == 1)
        return {int(self._cuts[n]): int(self._classes[n]) for n in np.flatnonzero(is_lone)}

    def in_class(self, number: int) -> Packets:
        return self._encode([number, number + 1])

    def among(self, is_member: Sequence[bool]) -> Packets:
        """It says so for each class."""
        flips = pairwise([False, *is_member, False])
        return self._encode([number for number, (one, other) in enumerate(flips) if one != other])

    def size(self, classes: Packets, level: int = 0, first: int = 0) -> int:
        """How many values lie in a set that depends on this field alone."""
        if first >= self._count or not classes.satisfiable():
            return 0
        width = 1 << len(self.variables) - level
        if classes.valid():
            return self._values_below[min(first + width, self._count)] - self._values_below[first]
        branches = classes.cofactors() if classes.node_var() == self.variables[level] else None
        high, low = branches or (classes, classes)
        self._bdd.spend()
        return self.size(low, level + 1, first) + self.size(high, level + 1, first + width // 2)

    def same_class(self, twin: "Axis") -> Packets:
        """The twin must have been made from the same sets."""
        bdd, last = self._bdd, self._count - 1
        pairs = zip(self.variables, twin.variables, strict=True)
        alike = bdd.intersection(bdd.variables[a].equiv(bdd.variables[b]) for a, b in pairs)
        return alike | self.in_class(last) & twin.in_class(last)

    @cached_property
    def bitmaps(self) -> list[int]:
        """For each class of a small field, a number with a bit for each value."""
        found = [0] * self._count
        for number, (start, stop) in zip(self._classes, pairwise(self._cuts.tolist()), strict=True):
            found[number] |= (1 << stop) - (1 << start)
        return found

    def bitmap_at(self, bits: Sequence[bool]) -> int:
        return sum((2 << last) - (1 << first) for first, last in self.spans_at(bits))

    @cached_property
    def _values_below(self) -> list[int]:
        """For each class, how many values the classes before it hold."""
        sizes = np.zeros(self._count, dtype=self._cuts.dtype)
        np.add.at(sizes, self._classes, np.diff(self._cuts))
        return [0, *accumulate(sizes.tolist())]

    def _class_at(self, bits: Sequence[bool]) -> int:
        return min(spelled(bits, self.variables), self._count - 1)

    @cached_property
    def _ends(self) -> Integers:
        """The first and the last piece of each class."""
        ends = np.zeros((2, self._count), dtype=np.int32)
        ends[0] = len(self._classes)
        pieces = np.arange(len(self._classes), dtype=np.int32)
        np.minimum.at(ends[0], self._classes, pieces)
        np.maximum.at(ends[1], self._classes, pieces)
        return ends

    def _classify(self) -> Integers:
        starts = np.zeros(len(self._cuts), dtype=np.bool_)
        small = [
            places for values, places in self._places.items() if values.span_count <= _LARGE_SPANS
        ]
        starts[np.concatenate([[0], *small])] = True
        starts[0] = False
        classes = np.cumsum(starts[:-1], dtype=np.int32)
        for values in self._places:
            if values.span_count > _LARGE_SPANS:
                split = 2 * classes + self._members(values)
                classes = (np.cumsum(np.bincount(split) > 0, dtype=np.int32) - 1)[split]
                self._bdd.spend(len(classes) // 64)
        return classes

    def _members(self, values: Ranges) -> Integers:
        """For each piece, whether it is in the set."""
        flips = np.zeros(len(self._cuts), dtype=np.bool_)
        flips[self._places[values]] = True
        return np.logical_xor.accumulate(flips[:-1])

    def _class_bounds(self, values: Ranges) -> list[int]:
        """The class numbers at which membership flips."""
        if values.span_count <= _LARGE_SPANS:
            # A small set's bounds each start a run of classes that no earlier piece shares.
            return list(self._least_class_from[self._places[values]].tolist())
        is_member = np.zeros(self._count + 2, dtype=np.bool_)
        is_member[1:][self._classes[self._members(values)]] = True
        return list(np.flatnonzero(is_member[1:] != is_member[:-1]).tolist())

    @cached_property
    def _least_class_from(self) -> Integers:
        """For each cut, the least class of the pieces above it."""
        return np.minimum.accumulate(np.append(self._classes, self._count)[::-1])[::-1]

    def _at_least(self, number: int, skipped: int = 0) -> Packets:
        """The numbers from this one up, of those that the variables below `skipped` spell."""
        if number == 0:
            return self._bdd.everything
        if (found := self._from.get((number, skipped))) is None:
            top = self._bdd.variables[self.variables[skipped]]
            is_high, low = divmod(number, 1 << len(self.variables) - skipped - 1)
            rest = self._at_least(low, skipped + 1)
            found = self._from[number, skipped] = top & rest if is_high else top | rest
        return found

    def _encode(self, bounds: list[int]) -> Packets:
        if not bounds:
            return self._bdd.nothing
        if bounds[-1] == self._count:  # the spare numbers all mean the last class
            bounds = bounds[:-1]
        return self._bdd.odd_of([self._at_least(bound) for bound in bounds])


def _cut(sets: list[Ranges]) -> tuple[Integers, list[Integers]]:
    """Every bound, in order and once; and where each set's bounds lie among them."""
    bounds = np.concatenate([each.bounds for each in sets])
    order = np.argsort(bounds, kind="stable")  # merges the sorted runs
    bounds = bounds[order]
    is_new = np.concatenate(([True], bounds[1:] != bounds[:-1]))
    places = np.empty(len(bounds), dtype=np.int32)
    places[order] = np.cumsum(is_new, dtype=np.int32) - 1
    ends = accumulate((len(each.bounds) for each in sets), initial=0)
    return bounds[is_new], [places[start:stop] for start, stop in pairwise(ends)]
