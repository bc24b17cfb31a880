"""Decision diagrams under a budget that counts work, so that it runs out alike on every machine."""

import mmap
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from oxidd.bcdd import BCDDFunction, BCDDManager
from oxidd.util import DDMemoryError

Packets = BCDDFunction
OutOfBudget = DDMemoryError  # oxidd raises it too, when one operation fills the table

MOST_STEPS = 60_000_000  # a step is one operation, or one new node
OPTIONAL_STEPS = 15_000_000  # for work that a compile can do without
MOST_NODES = 2**23
MOST_VARIABLES = 6000  # oxidd recurses once for each

_CACHE = 2**18
_ADDRESS_SPACE = 500 * 2**20  # a full table, with its threads


@dataclass(frozen=True)
class Point:
    """A value for every variable."""

    bits: list[bool]
    bdd: "Bdd"

    @cached_property
    def cube(self) -> Packets:
        cube = self.bdd.everything
        for variable, bit in reversed(list(zip(self.bdd.variables, self.bits, strict=False))):
            cube = variable & cube if bit else variable.imp_strict(cube)
        return cube

    def has(self, variable: Packets) -> bool:
        index = variable.node_var()
        assert index is not None
        return self.bits[index]


class Bdd:
    def __init__(self) -> None:
        _require_address_space()
        os.environ.setdefault("OXIDD_STACK_SIZE", str(2**24))  # or its idle worker takes 1 GB
        self._manager = BCDDManager(MOST_NODES, _CACHE, 1)
        self.everything, self.nothing = self._manager.true(), self._manager.false()
        self.variables: list[Packets] = []
        self._steps_left = self._steps_for_rules = MOST_STEPS
        self._nodes = self._collections = self.spent = 0
        self._collect_at = MOST_NODES // 4

    def add_variables(self, count: int) -> range:
        if len(self.variables) + count > MOST_VARIABLES:
            raise OutOfBudget
        added = self._manager.add_vars(count)
        self.variables += map(self._manager.var, added)
        return added

    def add_variable(self) -> Packets:
        return self.variables[self.add_variables(1)[0]]

    def renew_budget(self, steps: int | None = None) -> None:
        self._steps_left = steps or MOST_STEPS

    @contextmanager
    def making_rules(self) -> Iterator[None]:
        """The rules' own diagrams have a budget apart, whichever question first needs them."""
        self.spend(0)
        others, self._steps_left = self._steps_left, self._steps_for_rules
        try:
            yield
            self.spend(0)
        finally:
            self._steps_left, self._steps_for_rules = others, self._steps_left

    def spend(self, operations: int = 1) -> None:
        """Charges for these operations, and for the nodes made since the last call."""
        nodes = self._manager.num_inner_nodes()
        steps = operations + nodes - self._nodes
        self._steps_left, self.spent = self._steps_left - steps, self.spent + steps
        # Near its capacity oxidd collects garbage on a thread of its own, whose timing varies.
        was_full = nodes > MOST_NODES * 0.9 or self._manager.gc_count() != self._collections
        if was_full or self._steps_left < 0:
            raise OutOfBudget
        if nodes > self._collect_at:
            self._manager.gc()
            nodes, self._collections = self._manager.num_inner_nodes(), self._manager.gc_count()
            self._collect_at = nodes + MOST_NODES // 4
        self._nodes = nodes

    def union(self, sets: Iterable[Packets]) -> Packets:
        return self._fold(list(sets) or [self.nothing], operator.or_)

    def intersection(self, sets: Iterable[Packets]) -> Packets:
        return self._fold(list(sets) or [self.everything], operator.and_)

    def point(self, packets: Packets, wishes: Sequence[bool]) -> Point:
        """A member of a set that has one. Each variable in turn gets its wish if it can."""
        bits, node = list(wishes), packets
        while (index := node.node_var()) is not None:
            branches = node.cofactors()
            assert branches is not None
            if not branches[not bits[index]].satisfiable():
                bits[index] = not bits[index]
            node = branches[not bits[index]]
        self.spend(len(bits))
        return Point(bits, self)

    def odd_of(self, sets: Iterable[Packets]) -> Packets:
        """What lies in an odd number of the sets."""
        return self._fold(list(sets) or [self.nothing], operator.xor)

    def _fold(self, sets: list[Packets], join: Callable[[Packets, Packets], Packets]) -> Packets:
        """By halves, which keeps most of the operands small."""
        if len(sets) == 1:
            return sets[0]
        half = len(sets) // 2
        joined = join(self._fold(sets[:half], join), self._fold(sets[half:], join))
        self.spend()
        return joined


def meet(one: Packets, other: Packets) -> bool:
    return (one & other).satisfiable()


def corner(packets: Packets) -> list[bool]:
    """The bits of the member that is quickest to find, of a set that has one."""
    return list(map(bool, packets.pick_cube() or ()))


def spelled(bits: Sequence[bool], variables: range) -> int:
    """The number that a run of variables spells, top bit first."""
    number = 0
    for bit in bits[variables.start : variables.stop]:
        number += number + bit
    return number


def _require_address_space() -> None:
    """Rust aborts the process when an allocation fails, so fail first, in Python."""
    try:
        mmap.mmap(-1, _ADDRESS_SPACE, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ).close()
    except OSError:
        raise MemoryError from None
