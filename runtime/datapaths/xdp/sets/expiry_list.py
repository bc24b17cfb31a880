"""The expiries of the operator's entries, latest first. By them the program knows its own room."""

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from operator import neg

from xdpp.runtime.datapaths.xdp.sets.index import Index

_MOST_MOVES = 64  # past this, one sort is quicker


class ExpiryList:
    def __init__(self, index: Index) -> None:
        self._index, self._times = index, index.view(index.shape.listed_expiries).cast("Q")

    def count_after(self, time: int) -> int:
        return bisect_left(self._times, -time, hi=self._index.listed, key=neg)

    def change(self, gone: Iterable[int], new: Iterable[int], now: int) -> None:
        """It also forgets those that have passed."""
        self._cut(self.count_after(now))
        steps = Counter(new)
        steps.subtract(Counter(gone))
        moves = sorted((step, time) for time, step in steps.items() if step and time > now)
        if len(moves) > _MOST_MOVES:
            steps.update(self._times[: self._index.listed])
            self.rewrite(steps.elements(), now)
            return
        for step, time in moves:  # the removals first, which make the room
            place, end = self.count_after(time), self._index.listed
            tail = self._times[place - min(step, 0) : end]
            self._times[end + step - len(tail) : end + step] = tail
            self._times[place : place + max(step, 0)] = array("Q", [time]) * step
            self._cut(end + step)

    def rewrite(self, times: Iterable[int], now: int) -> None:
        live = array("Q", sorted((each for each in times if each > now), reverse=True))
        del live[len(self._times) :]
        self._times[: len(live)] = live
        self._cut(len(live))

    def _cut(self, length: int) -> None:
        before, self._index.listed = self._index.listed, length
        self._times[length:before] = array("Q", [0]) * (before - length)
