"""Finds the few rules that a packet might match, without a look at the others.

A box bounds a set of packets: for some runs of variables, the least and the greatest number that
they spell. Sets whose boxes lie apart cannot meet.
"""

import operator
from collections.abc import Sequence
from itertools import accumulate

from xdpp.compiler.symbolic.bdd import spelled

Box = dict[range, tuple[int, int]]

_INDEXED_BITS = 11  # the top ones of each run; the index takes two bits a rule for each value


def inside_all(boxes: Sequence[Box]) -> Box:
    """Where bounds exclude each other the set is empty, and any box will do."""
    inside: Box = {}
    for box in boxes:
        for run, bounds in box.items():
            if known := inside.get(run):
                bounds = max(known[0], bounds[0]), min(known[1], bounds[1])
            inside[run] = bounds
    return inside


def around_all(boxes: Sequence[Box]) -> Box:
    return {
        run: (min(box[run][0] for box in boxes), max(box[run][1] for box in boxes))
        for run in (boxes[0] if boxes else ())
        if all(run in box for box in boxes)
    }


class BoxIndex:
    """Answers with a bit for each box, set unless that box is surely elsewhere."""

    def __init__(self, boxes: Sequence[Box]) -> None:
        self._all = (1 << len(boxes)) - 1
        runs = dict.fromkeys(run for box in boxes for run in box)
        self._sides = {run: _Side(run, boxes) for run in runs}

    def overlapping(self, box: Box) -> int:
        found = self._all
        for run, (least, greatest) in box.items():
            if side := self._sides.get(run):
                found &= side.begun[greatest >> side.shift] & side.unended[least >> side.shift]
        return found

    def holding(self, bits: Sequence[bool]) -> int:
        found = self._all
        for side in self._sides.values():
            place = spelled(bits, side.top)
            found &= side.begun[place] & side.unended[place]
        return found


class _Side:
    """For each place along one run, the boxes that have begun, and those that have not ended."""

    def __init__(self, run: range, boxes: Sequence[Box]) -> None:
        self.top = run[:_INDEXED_BITS]
        self.shift = len(run) - len(self.top)
        beginning, ending = [0] * 2 ** len(self.top), [0] * 2 ** len(self.top)
        unbounded = 0, 2 ** len(run) - 1
        for index, box in enumerate(boxes):
            least, greatest = box.get(run, unbounded)
            beginning[least >> self.shift] |= 1 << index
            ending[greatest >> self.shift] |= 1 << index
        self.begun = list(accumulate(beginning, operator.or_))
        self.unended = list(accumulate(reversed(ending), operator.or_))[::-1]
