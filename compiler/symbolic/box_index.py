"""Finds the few boxes that a packet or another box might meet, without a look at the others."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter

from xdpp.compiler.symbolic.boxes import Box
from xdpp.model.fields import Field

_MOST_BITS = 2**27  # in each half of a side; past that, it lumps neighbouring places together


class BoxIndex:
    """A set of boxes is a number with a bit for each."""

    def __init__(self, boxes: Sequence[Box]) -> None:
        self.all = (1 << len(boxes)) - 1
        bounded: dict[Field, dict[tuple[int, int], list[int]]] = defaultdict(dict)
        for index, box in enumerate(boxes):
            for field, span in box.items():
                bounded[field].setdefault(span, []).append(index)
        varied_first = sorted(bounded.items(), key=lambda each: -len(each[1]))
        self._sides = {field: _Side(spans, len(boxes)) for field, spans in varied_first}
        self._origin = dict.fromkeys(self._sides, (0, 0))

    def overlapping(self, box: Box, among: int) -> int:
        """Leaves out only those that are surely elsewhere."""
        for field, side in self._sides.items():
            if span := box.get(field):
                least, greatest = span
                among &= side.begun[bisect_right(side.starts, greatest)]
                among &= side.unended[bisect_left(side.ends, least)]
                if not among:
                    break
        return among

    def corner(self, box: Box) -> Box:
        """The least value of every field that matters."""
        return self._origin | {field: (span[0], span[0]) for field, span in box.items()}

    def most_covering(self, box: Box, among: int) -> int:
        """Those that seem to fall short of the box in the fewest fields."""
        in_none = in_one = in_two = among
        for field, side in self._sides.items() if among & among - 1 else ():
            least, greatest = box.get(field) or (0, field.maximum)
            covering = side.begun[bisect_right(side.starts, least)]
            covering &= side.unended[bisect_left(side.ends, greatest)]
            in_two, in_one = in_two & covering | in_one, in_one & covering | in_none
            in_none &= covering
        return in_none or in_one or in_two or among


class _Side:
    """For some places along one field, the boxes that have begun, and those that have not ended."""

    def __init__(self, spans: dict[tuple[int, int], list[int]], count: int) -> None:
        unbounded = (1 << count) - 1 ^ bits_at(chain.from_iterable(spans.values()))
        stretch = 1 + len(spans) * count // _MOST_BITS
        self.starts, self.begun = _steps([(s[0], e) for s, e in spans.items()], unbounded, stretch)
        ends, unended = _steps([(-s[1], e) for s, e in spans.items()], unbounded, stretch)
        self.ends, self.unended = [-end for end in reversed(ends)], unended[::-1]


def _steps(
    places: list[tuple[int, list[int]]], known: int, stretch: int
) -> tuple[list[int], list[int]]:
    """The places that start a stretch; and the bits before the first, and to the end of each."""
    places.sort(key=itemgetter(0))
    sets = [known]
    for number, (_, indices) in enumerate(places, start=1):
        known |= bits_at(indices) if len(indices) > 1 else 1 << indices[0]
        if number % stretch == 0 or number == len(places):
            sets.append(known)
    return [place for place, _ in places[::stretch]], sets


def bits_at(indices: Iterable[int]) -> int:
    listed = list(indices)
    digits = bytearray(b"0") * (max(listed, default=0) + 1)
    for index in listed:
        digits[~index] = 0x31
    return int(digits, 2)


def members(bits: int) -> Iterator[int]:
    while bits:
        yield lowest(bits)
        bits &= bits - 1


def lowest(bits: int) -> int:
    return (bits & -bits).bit_length() - 1
