"""One policy, ready for questions about which packets reach which rule."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from xdpp.compiler.symbolic.bdd import Packets, Point
from xdpp.compiler.symbolic.reachability import Reachability
from xdpp.compiler.symbolic.space import Space
from xdpp.compiler.symbolic.witness import Witness, typical_search, witness_at
from xdpp.model.conditions import Condition
from xdpp.model.policy import Policy


class SymbolicPolicy:
    def __init__(self, policy: Policy, questions: Iterable[Condition]) -> None:
        self.policy, self.rules = policy, policy.rules
        self.space = Space([*(rule.condition for rule in policy.rules), *questions])
        self.reach = Reachability.of(self.space, policy.rules)

    def deciders(self, packets: Packets) -> Iterator[int]:
        """Every rule that decides some of the packets, and perhaps some that none reaches."""
        met = self.reach.until_stopped(packets & self.space.real)
        return (index for index in met if self.rules[index].action.verdict)

    def decided_by(self, index: int, packets: Packets) -> Witness | None:
        """One of the packets that this final rule decides, with the state that it takes."""
        point = typical_search(packets & self.reach.matches[index], self.reach.above(index))
        if point is None:
            return None
        witness = self.witness_for(index, point, self.reach)
        witness.confirm(witness.outcome(self.policy).rule == self.rules[index].name)
        return witness

    def witness_for(self, index: int, point: Point, reach: Reachability) -> Witness:
        """With the meters set so that the packet reaches this rule, and fires it."""
        rule = self.rules[index]
        passed = (self.rules[n] for n in reach.holding(point.bits, stop=index))
        over = [each.name for each in passed if each.action.verdict and not each.fires_when_over]
        over += [rule.name] if rule.meter and rule.fires_when_over else []
        return replace(witness_at(self.space, point), over=tuple(over))
