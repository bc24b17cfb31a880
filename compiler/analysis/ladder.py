"""Answers "can any of these packets get as far as that rule?" exactly.

The set of all packets that reach a rule grows with every rule above it, so it is never built.
A search tries one packet. If an earlier rule stops it, all that this rule stops is taken out of the
set, and the search tries again. It ends with a packet that gets through, or with nothing left.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from random import Random
from typing import NamedTuple

from xdpp.compiler.analysis.diagrams import Packets, Point, meet
from xdpp.compiler.analysis.space import Space
from xdpp.compiler.model.policy import Rule

_BLOCK_RULES, _BLOCK_NODES = 64, 4000


class Ladder:
    """Rules in order, each as the packets that it matches."""

    def __init__(self, space: Space, matches: Sequence[Packets], stops: Sequence[bool]) -> None:
        self.space, self.matches, self.stops = space, matches, stops
        self._blocks = list(self._gather())

    @staticmethod
    def of(space: Space, rules: Sequence[Rule]) -> "Ladder":
        """For any state of the meters: a rule that has one may always let a packet by."""
        matches = [space.matching(rule) for rule in rules]
        return Ladder(space, matches, [rule.always_decides for rule in rules])

    def meeting(self, packets: Packets, start: int = 0, stop: int | None = None) -> Iterator[int]:
        """The rules that match some of the packets."""
        stop = len(self.matches) if stop is None else stop
        diagrams = self.space.diagrams
        diagrams.spend(len(self._blocks))
        for block, union in self._blocks:
            if block.start >= stop:
                return
            if block.stop > start and (packets & union).satisfiable():
                diagrams.spend(len(block))
                for index in range(max(block.start, start), min(block.stop, stop)):
                    if meet(packets, self.matches[index]):
                        yield index

    def until_stopped(self, packets: Packets, start: int = 0) -> Iterator[int]:
        """As `meeting`, but only up to a rule that stops them all."""
        for index in self.meeting(packets, start):
            yield index
            if self.stops[index] and packets.imp(self.matches[index]).valid():
                return

    def above(self, index: int, without: Container[int] = ()) -> "Above":
        return Above(self, index, without)

    def _gather(self) -> Iterator[tuple[range, Packets]]:
        """Runs of rules with the union of each, so that one operation can skip many rules."""
        diagrams = self.space.diagrams
        start, union = 0, diagrams.nothing
        for stop, matches in enumerate(self.matches, start=1):
            union |= matches
            diagrams.spend()
            is_full = stop - start == _BLOCK_RULES or union.node_count() > _BLOCK_NODES
            if is_full or stop == len(self.matches):
                yield range(start, stop), union
                start, union = stop, diagrams.nothing


class Above(NamedTuple):
    """The rules that a packet must get past to reach rule `rung`."""

    ladder: Ladder
    rung: int
    without: Container[int]

    def stopping(self, packets: Packets) -> Iterator[int]:
        met = self.ladder.meeting(packets, stop=self.rung)
        return (index for index in met if self.ladder.stops[index] and index not in self.without)


class Search(NamedTuple):
    found: Point | None
    stoppers: list[int]  # if nothing was found, these rules together stop every packet


def search(
    packets: Packets,
    *obstacles: Above,
    choose: Callable[[Packets], Point] | None = None,
) -> Search:
    """Looks for a real packet of the set that gets past all the obstacles."""
    space = obstacles[0].ladder.space
    left, stoppers = packets & space.real, list[int]()
    while left.satisfiable():
        point = choose(left) if choose else _scattered(space, left, len(stoppers))
        for above in obstacles:
            if (index := next(above.stopping(point.cube), None)) is not None:
                stoppers.append(index)
                left &= ~above.ladder.matches[index]
                break
        else:
            return Search(point, stoppers)
    return Search(None, stoppers)


def reaches(packets: Packets, *obstacles: Above) -> bool:
    return search(packets, *obstacles).found is not None


def _scattered(space: Space, packets: Packets, seed: int) -> Point:
    """A corner of the set would walk along a row of neighbouring rules, one at a time."""
    count = len(space.diagrams.variables)
    wishes = f"{Random(seed).getrandbits(count):0{count}b}"
    return space.diagrams.point(packets, [bit == "1" for bit in wishes])
