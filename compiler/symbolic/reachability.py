"""Answers "can any of these packets get as far as that rule?" exactly.

The set of all packets that reach a rule grows with every rule above it, so it is never built.
A search tries one packet. If an earlier rule stops it, all that this rule stops is taken out of the
set, and the search tries again. It ends with a packet that gets through, or with nothing left.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from functools import lru_cache, partial
from itertools import compress, count
from random import Random
from typing import NamedTuple

from xdpp.compiler.symbolic.bdd import Packets, Point, corner, meet
from xdpp.compiler.symbolic.box_index import bits_at, lowest
from xdpp.compiler.symbolic.boxes import Box
from xdpp.compiler.symbolic.sieve import Sieve
from xdpp.compiler.symbolic.space import Space
from xdpp.model.policy import Rule

_BLOCK_RULES, _BLOCK_NODES = 64, 4000
_TRIED_SINGLY, _CORNERS = 16, 4


class Diagrams:
    """The packets that each rule matches. Each is made at its first use, as most have none."""

    def __init__(self, space: Space, rules: Sequence[Rule]) -> None:
        self._space, self._rules = space, rules
        self._made: dict[int, Packets] = {}

    def __getitem__(self, index: int) -> Packets:
        if index not in self._made:
            rule = self._rules[index]
            with self._space.bdd.making_rules():
                self._made[index] = self._space.matching(rule)
        return self._made[index]

    def __iter__(self) -> Iterator[Packets]:
        return map(self.__getitem__, range(len(self._rules)))


class Reachability:
    """Rules in order, each as the packets that it matches. The sieve has boxes around those."""

    def __init__(
        self, space: Space, matches: Diagrams | list[Packets], stops: Sequence[bool], sieve: Sieve
    ) -> None:
        self.space, self.matches, self.stops, self.sieve = space, matches, stops, sieve
        self.stopping = bits_at(compress(count(), stops))
        self._blocks: dict[int, tuple[range, Packets]] = {}

    @staticmethod
    def of(space: Space, rules: Sequence[Rule], sieve: Sieve | None = None) -> "Reachability":
        """For any state of the meters: a rule that has one may always let a packet by."""
        stops = [rule.always_decides for rule in rules]
        return Reachability(space, Diagrams(space, rules), stops, sieve or Sieve(rules))

    def stopping_at(self, others: Sequence[bool]) -> "Reachability":
        """The same rules, of which these too stop every packet that they match."""
        stops = [one or other for one, other in zip(self.stops, others, strict=True)]
        return Reachability(self.space, self.matches, stops, self.sieve)

    def meeting(
        self, packets: Packets, start: int = 0, stop: int | None = None, box: Box | None = None
    ) -> Iterator[int]:
        """The rules that match some of the packets. A box around those spares a look at many."""
        return self._matching(partial(meet, packets), self._suspects(box or {}, start, stop))

    def sharing(self, index: int, packets: Packets) -> Iterator[int]:
        """The rules below a rule that match some of these packets, which must be its own."""
        return self.meeting(packets, index + 1, box=self.sieve.boxes[index])

    def holding(
        self, bits: list[bool], start: int = 0, stop: int | None = None, among: int = -1
    ) -> Iterator[int]:
        """The rules that match one packet, of those that have a bit in `among`."""
        if among and (suspects := among & self._suspects(self.space.box_at(bits), start, stop)):
            values = list(enumerate(bits))
            yield from self._matching(lambda each: each.eval(values), suspects)

    def until_stopped(
        self, packets: Packets, start: int = 0, box: Box | None = None
    ) -> Iterator[int]:
        """As `meeting`, but only up to a rule that stops them all."""
        for index in self.meeting(packets, start, box=box):
            yield index
            if self.stops[index] and packets.imp(self.matches[index]).valid():
                return

    def above(self, index: int, without: Container[int] = ()) -> "Above":
        return Above(self, index, without)

    def _suspects(self, box: Box, start: int, stop: int | None) -> int:
        among = (1 << (len(self.stops) if stop is None else stop)) - 1 >> start << start
        return self.sieve.index.overlapping(box, among)

    def _matching(self, meets: Callable[[Packets], bool], suspects: int) -> Iterator[int]:
        """`suspects` has a bit for each rule that is worth a try."""
        for _ in range(min(suspects.bit_count(), _TRIED_SINGLY)):
            index = lowest(suspects)
            suspects &= suspects - 1
            self.space.bdd.spend()
            if meets(self.matches[index]):
                yield index
        while suspects:
            block, union = self._block_of(lowest(suspects))
            nearby = suspects >> block.start & (1 << len(block)) - 1
            suspects ^= nearby << block.start
            self.space.bdd.spend()
            if not meets(union):
                continue
            self.space.bdd.spend(nearby.bit_count())
            while nearby:
                index = block.start + lowest(nearby)
                nearby &= nearby - 1
                if meets(self.matches[index]):
                    yield index

    def _block_of(self, index: int) -> tuple[range, Packets]:
        """A run of rules with its union, so that one operation can skip many rules."""
        if index not in self._blocks:
            bdd, start = self.space.bdd, index - index % _BLOCK_RULES
            end, union = min(start + _BLOCK_RULES, len(self.stops)), bdd.nothing
            for stop in range(start + 1, end + 1):
                union |= self.matches[stop - 1]
                bdd.spend()
                if stop == end or union.node_count() > _BLOCK_NODES:
                    self._blocks |= dict.fromkeys(range(start, stop), (range(start, stop), union))
                    start, union = stop, bdd.nothing
        return self._blocks[index]


class Above(NamedTuple):
    """The rules that a packet must get past to reach rule `position`."""

    reach: Reachability
    position: int
    without: Container[int]

    def stopping(self, packets: Packets, box: Box | None = None) -> Iterator[int]:
        return self._stoppers(self.reach.meeting(packets, stop=self.position, box=box))

    def stopper(self, bits: list[bool]) -> int | None:
        held = self.reach.holding(bits, stop=self.position, among=self.reach.stopping)
        return next(self._stoppers(held), None)

    def _stoppers(self, met: Iterator[int]) -> Iterator[int]:
        return (index for index in met if self.reach.stops[index] and index not in self.without)


class Search(NamedTuple):
    found: Point | None
    stoppers: list[int]  # if nothing was found, these rules together stop every packet


def search(
    packets: Packets,
    *obstacles: Above,
    choose: Callable[[Packets], Point] | None = None,
) -> Search:
    """Looks for a real packet of the set that gets past all the obstacles."""
    space = obstacles[0].reach.space
    left, stoppers = packets & space.real, list[int]()
    while left.satisfiable():
        point = choose(left) if choose else _scattered(space, left, len(stoppers))
        for above in obstacles:
            if (index := above.stopper(point.bits)) is not None:
                stoppers.append(index)
                left &= ~above.reach.matches[index]
                break
        else:
            return Search(point, stoppers)
    return Search(None, stoppers)


def reaches(packets: Packets, above: Above) -> bool:
    """As `search`, but it starts with corners of the set, which cost next to nothing to find."""
    space = above.reach.space
    left = packets & space.real
    for _ in range(_CORNERS):
        space.bdd.spend()
        if not left.satisfiable():
            return False
        if (index := above.stopper(corner(left))) is None:
            return True
        left &= ~above.reach.matches[index]
    return search(left, above).found is not None


def _scattered(space: Space, packets: Packets, seed: int) -> Point:
    """Corner after corner would walk along a row of neighbouring rules, one at a time."""
    return space.bdd.point(packets, _random_bits(seed, len(space.bdd.variables)))


@lru_cache(maxsize=256)
def _random_bits(seed: int, length: int) -> Sequence[bool]:
    return [bit == "1" for bit in f"{Random(seed).getrandbits(length):0{length}b}"]
