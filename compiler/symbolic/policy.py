"""One policy, ready for questions about which packets reach which rule."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from xdpp.compiler.symbolic.bdd import Packets, Point
from xdpp.compiler.symbolic.box_index import bits_at, members
from xdpp.compiler.symbolic.boxes import around, box_of, shape_of
from xdpp.compiler.symbolic.questions import Questions
from xdpp.compiler.symbolic.reachability import Reachability
from xdpp.compiler.symbolic.witness import Witness, typical_search, witness_at
from xdpp.model.conditions import Condition
from xdpp.model.policy import Policy
from xdpp.reference.interpreter import Outcome


class SymbolicPolicy:
    def __init__(self, policy: Policy, questions: Iterable[Condition]) -> None:
        self.policy, self.rules = policy, policy.rules
        self.reach = Questions(policy.rules, questions).diagrams
        self.space, self.sieve = self.reach.space, self.reach.sieve

    def deciders(self, packets: Packets, within: Condition) -> Iterator[int]:
        """Every rule that decides some of the packets, and perhaps some that none reaches."""
        packets, box = packets & self.space.real, around(shape_of(within).boxes)
        met = self.reach.until_stopped(packets, box=box)
        return (index for index in met if self.rules[index].action.verdict)

    def decided_by(self, index: int, packets: Packets) -> Witness | None:
        """One of the packets that this final rule decides, with the state that it takes."""
        point = typical_search(packets & self.reach.matches[index], self.reach.above(index))
        if point is None:
            return None
        witness = self.witness_for(index, point, self.reach)
        witness.confirm(self.outcome(witness).rule == self.rules[index].name)
        return witness

    def outcome(self, witness: Witness) -> Outcome:
        """By the reference, which is spared the rules that cannot decide the packet."""
        over = sum(1 << self._places[name] for name in witness.over)
        near = self.sieve.index.overlapping(
            box_of(witness.packet), self.sieve.stops | self._under | over
        )
        return witness.outcome_of(map(self.rules.__getitem__, members(near)))

    def witness_for(self, index: int, point: Point, reach: Reachability) -> Witness:
        """With the meters set so that the packet reaches this rule, and fires it."""
        rule = self.rules[index]
        passed = reach.holding(point.bits, stop=index, among=self._under)
        over = [self.rules[each].name for each in passed]
        over += [rule.name] if rule.meter and rule.fires_when_over else []
        return replace(witness_at(self.space, point), over=tuple(over))

    @cached_property
    def _under(self) -> int:
        """The rules that decide a packet unless their meter is over."""
        rules = enumerate(self.rules)
        return bits_at(n for n, rule in rules if rule.action.verdict and not rule.fires_when_over)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {rule.name: index for index, rule in enumerate(self.rules)}
