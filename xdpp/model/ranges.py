"""Sets of unsigned integers: ports, flags, and the addresses of one family."""

from __future__ import annotations

import hashlib
import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from xdpp.common.lazy import np

if TYPE_CHECKING:  # int64, or Python ints in an object array where those are too small
    Integers = np.typing.NDArray[Any]
else:
    Integers = Any

_INT64_LIMIT = 2**62
_FEW_BOUNDS = 64  # up to here, numpy costs more than it saves


class Ranges:
    """An immutable set, kept as the sorted points where membership flips.

    {1, 2, 3, 7} has the bounds [1, 4, 7, 8]. A value is a member if an odd number of bounds
    lie at or below it.
    """

    def __init__(self, bounds: Integers | list[int]) -> None:
        self._points: tuple[int, ...] | Integers
        if len(bounds) <= _FEW_BOUNDS:
            self._points = self._key = tuple(map(int, bounds))
        else:
            self._points = _as_array(bounds)
        self.span_count = len(bounds) // 2

    @cached_property
    def bounds(self) -> Integers:
        return _as_array(self._points)

    @staticmethod
    def span(first: int, last: int) -> Ranges:
        """From `first` to `last` inclusive; empty if they are the wrong way round."""
        return Ranges([first, last + 1] if first <= last else [])

    @staticmethod
    def of(*values: int) -> Ranges:
        return Ranges.from_spans((value, value) for value in values)

    @staticmethod
    def from_spans(spans: Iterable[tuple[int, int]]) -> Ranges:
        """The union of inclusive (first, last) pairs, in any order."""
        return Ranges.from_sorted(sorted(spans))

    @staticmethod
    def from_sorted(spans: Iterable[tuple[int, int]]) -> Ranges:
        """`from_spans` for pairs that are in order, which need not all be held at once."""
        bounds: list[int] = []
        for first, last in spans:
            if bounds and first <= bounds[-1]:
                bounds[-1] = max(bounds[-1], last + 1)
            else:
                bounds += (first, last + 1)
        return Ranges(bounds)

    @staticmethod
    def from_arrays(firsts: Integers, lasts: Integers) -> Ranges:
        """`from_spans` for millions of pairs."""
        if len(firsts) == 0:
            return EMPTY
        starts, lasts = np.sort(firsts), np.sort(lasts)
        gaps = (starts[1:] > lasts[:-1]) & (starts[1:] - 1 != lasts[:-1])
        bounds = np.empty(2 * (np.count_nonzero(gaps) + 1), dtype=np.result_type(lasts, np.int64))
        bounds[0::2] = starts[np.concatenate(([True], gaps))]
        bounds[1::2] = lasts[np.concatenate((gaps, [True]))]
        bounds[1::2] += 1
        return Ranges(bounds)

    def __contains__(self, value: int) -> bool:
        points = self._points
        return len(points) > 0 and value < int(points[-1]) and bisect_right(points, value) % 2 == 1

    def __bool__(self) -> bool:
        return len(self._points) > 0

    def __or__(self, other: Ranges) -> Ranges:
        return self._combine(other, operator.or_)

    def __and__(self, other: Ranges) -> Ranges:
        return self._combine(other, operator.and_)

    def __sub__(self, other: Ranges) -> Ranges:
        return self._combine(other, lambda mine, theirs: mine > theirs)

    def __le__(self, other: Ranges) -> bool:
        if self.span_count == 1:  # the usual case, and it needs no pass over `other`
            return bool(other) and self.last <= other.last and other._covers(self.first, self.last)
        return not self - other

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Ranges) and self._key == other._key)

    def __hash__(self) -> int:
        return hash(self._key[:_FEW_BOUNDS])  # a tuple's hash is worked out anew each time

    def __repr__(self) -> str:
        return f"Ranges({self._points!r})"

    @property
    def first(self) -> int:
        return int(self._points[0])

    @property
    def last(self) -> int:
        return int(self._points[-1]) - 1

    @property
    def size(self) -> int:
        if isinstance(self._points, tuple):
            return sum(self._points[1::2]) - sum(self._points[0::2])
        return int((self.bounds[1::2] - self.bounds[0::2]).sum())

    def listed(self) -> list[int]:
        """The bounds."""
        points = self._points
        return list(points) if isinstance(points, tuple) else points.tolist()

    def spans(self, start: int = 0) -> Iterator[tuple[int, int]]:
        """Inclusive (first, last) pairs, in order; but for those that end before `start`."""
        skipped = bisect_right(self._points, start) & -2 if start else 0
        for index in range(skipped, len(self._points), 2):
            yield int(self._points[index]), int(self._points[index + 1]) - 1

    def digest(self) -> str:
        """The same in every run, unlike `hash`."""
        return self._digest

    @cached_property
    def _digest(self) -> str:
        if self.bounds.dtype == object:
            return hashlib.sha256(repr(tuple(self.bounds)).encode()).hexdigest()
        return hashlib.sha256(np.ascontiguousarray(self.bounds).data).hexdigest()

    @cached_property
    def _key(self) -> str | tuple[int, ...]:
        """A small set has its points here from the start. A large one is spared a copy."""
        return tuple(self.bounds) if self.bounds.dtype == object else self._digest

    def _covers(self, first: int, last: int) -> bool:
        index = bisect_right(self._points, first)
        return index % 2 == 1 and last < int(self._points[index])

    def _combine(self, other: Ranges, keep: Callable[[Any, Any], Any]) -> Ranges:
        if not other:
            return self if keep(True, False) else EMPTY
        if isinstance(self._points, tuple) and isinstance(other._points, tuple):
            bounds: list[int] = []
            for point in sorted({*self._points, *other._points}):
                bounds += [point] * (keep(point in self, point in other) != len(bounds) % 2)
            return Ranges(bounds)
        if isinstance(other._points, tuple):
            return self._splice(other, keep)
        if isinstance(self._points, tuple):
            return other._splice(self, lambda theirs, mine: keep(mine, theirs))
        points = np.concatenate((self.bounds, other.bounds))
        points.sort(kind="stable")
        inside = keep(self._holds(points), other._holds(points))
        flips = inside.copy()
        flips[1:] ^= inside[:-1]
        return Ranges(points[flips])

    def _splice(self, few: Ranges, keep: Callable[[Any, Any], Any]) -> Ranges:
        """Between two bounds of a small set, a large one's bounds all stay or all go."""
        bounds = self.bounds.astype(np.result_type(self.bounds, few.bounds), copy=False)
        pieces, start, is_in_few = [], 0, False
        for point in (*few.listed(), None):
            stop = len(bounds) if point is None else bisect_left(bounds, point)
            if keep(True, is_in_few) != keep(False, is_in_few):
                pieces.append(bounds[start:stop])
            if point is not None:
                start = bisect_right(bounds, point)
                if keep(stop % 2 == 1, is_in_few) != keep(start % 2 == 1, not is_in_few):
                    pieces.append(np.array([point], dtype=bounds.dtype))
                is_in_few = not is_in_few
        return Ranges(np.concatenate([bounds[:0], *pieces]))

    def _holds(self, points: Integers) -> Integers:
        bounds = self.bounds.astype(points.dtype, copy=False)
        ranks: Integers = bounds.searchsorted(points, side="right")
        ranks &= 1
        return ranks.astype(np.bool_)


def _as_array(bounds: Integers | Sequence[int]) -> Integers:
    is_wide = len(bounds) > 0 and bounds[-1] >= _INT64_LIMIT
    return np.asarray(bounds, dtype=object if is_wide else np.int64)


EMPTY = Ranges.of()
