"""One field as diagram variables.

Values that no test tells apart form a class, and the variables spell the number of a class. So a
list of a million prefixes is about one variable. Classes keep the order of the values as far as
small sets go, which makes a prefix or a port range a run of classes, and a small diagram.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from xdpp.compiler.analysis.diagrams import Diagrams, Packets
from xdpp.compiler.model.fields import Field
from xdpp.compiler.model.ranges import Integers, Ranges

_LARGE_SPANS = 256


class Axis:
    def __init__(self, field: Field, tested: Collection[Ranges], diagrams: Diagrams) -> None:
        self._diagrams = diagrams
        # Piece n holds the values from cuts[n] up to cuts[n + 1].
        self._cuts, places = _cut([field.domain, *tested])
        self._places = dict(zip(tested, places[1:], strict=True))
        self._classes = self._classify()
        self._count = int(self._classes.max()) + 1
        self.variables = diagrams.add_variables((self._count - 1).bit_length())
        self._encoded: dict[Ranges, Packets] = {}

    def holding(self, values: Ranges) -> Packets:
        """`values` must be one of the tested sets."""
        if values not in self._encoded:
            self._encoded[values] = self._encode(self._class_bounds(values))
        return self._encoded[values]

    def spans_at(self, bits: Sequence[bool]) -> Iterator[tuple[int, int]]:
        """The values of the class that a point names, as inclusive pairs."""
        number = 0
        for index in self.variables:
            number = 2 * number + bits[index]
        for piece in np.flatnonzero(self._classes == min(number, self._count - 1)):
            yield int(self._cuts[piece]), int(self._cuts[piece + 1]) - 1

    def lone_values(self) -> dict[int, int]:
        """The class of each value that has one to itself."""
        is_lone = (np.bincount(self._classes)[self._classes] == 1) & (np.diff(self._cuts) == 1)
        return {int(self._cuts[n]): int(self._classes[n]) for n in np.flatnonzero(is_lone)}

    def in_class(self, number: int) -> Packets:
        return self._encode([number, number + 1])

    def _classify(self) -> Integers:
        starts = np.zeros(len(self._cuts), dtype=np.bool_)
        for values, places in self._places.items():
            if values.span_count <= _LARGE_SPANS:
                starts[places] = True
        starts[0] = False
        classes = np.cumsum(starts[:-1], dtype=np.int32)
        for values in self._places:
            if values.span_count > _LARGE_SPANS:
                split = 2 * classes + self._members(values)
                classes = (np.cumsum(np.bincount(split) > 0, dtype=np.int32) - 1)[split]
                self._diagrams.spend(len(classes) // 64)
        return classes

    def _members(self, values: Ranges) -> Integers:
        """For each piece, whether it is in the set."""
        flips = np.zeros(len(self._cuts), dtype=np.bool_)
        flips[self._places[values]] = True
        return np.logical_xor.accumulate(flips[:-1])

    def _class_bounds(self, values: Ranges) -> list[int]:
        """The class numbers at which membership flips."""
        is_member = np.zeros(self._count + 2, dtype=np.bool_)
        places = self._places[values]
        if values.span_count > _LARGE_SPANS:
            is_member[1:][self._classes[self._members(values)]] = True
        else:
            for first, stop in places.reshape(-1, 2):
                is_member[1:][self._classes[first:stop]] = True
        return list(np.flatnonzero(is_member[1:] != is_member[:-1]).tolist())

    def _encode(self, bounds: list[int]) -> Packets:
        diagrams = self._diagrams
        if bounds and bounds[-1] == self._count:
            bounds = bounds[:-1]  # the spare numbers all mean the last class

        def below(level: int, first: int, size: int) -> Packets:
            passed = bisect_right(bounds, first)
            if passed == len(bounds) or bounds[passed] >= first + size:
                return diagrams.everything if passed % 2 else diagrams.nothing
            half = size // 2
            high, low = below(level + 1, first + half, half), below(level + 1, first, half)
            return diagrams.variables[level].ite(high, low)

        diagrams.spend(len(bounds))
        return below(self.variables.start, 0, 1 << len(self.variables))


def _cut(sets: list[Ranges]) -> tuple[Integers, list[Integers]]:
    """Every bound, in order and once; and where each set's bounds lie among them."""
    bounds = np.concatenate([each.bounds for each in sets])
    order = np.argsort(bounds, kind="stable")  # merges the sorted runs
    bounds = bounds[order]
    is_new = np.concatenate(([True], bounds[1:] != bounds[:-1]))
    places = np.empty(len(bounds), dtype=np.int32)
    places[order] = np.cumsum(is_new, dtype=np.int32) - 1
    return bounds[is_new], np.split(places, np.cumsum([len(each.bounds) for each in sets[:-1]]))
