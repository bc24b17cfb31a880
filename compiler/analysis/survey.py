"""One policy, ready for questions about which packets reach which rule."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from xdpp.compiler.analysis.diagrams import Packets, Point
from xdpp.compiler.analysis.examples import Example, example_at, natural_search
from xdpp.compiler.analysis.ladder import Ladder
from xdpp.compiler.analysis.space import Space
from xdpp.compiler.model.conditions import Condition
from xdpp.compiler.model.policy import Policy


class Survey:
    def __init__(self, policy: Policy, questions: Iterable[Condition]) -> None:
        self.policy, self.rules = policy, policy.rules
        self.space = Space([*(rule.condition for rule in policy.rules), *questions])
        self.ladder = Ladder.of(self.space, policy.rules)

    def deciders(self, packets: Packets) -> Iterator[int]:
        """Every rule that decides some of the packets, and perhaps some that none reaches."""
        met = self.ladder.until_stopped(packets & self.space.real)
        return (index for index in met if self.rules[index].action.verdict)

    def decided_by(self, index: int, packets: Packets) -> Example | None:
        """One of the packets that this final rule decides, with the state that it takes."""
        point = natural_search(packets & self.ladder.matches[index], self.ladder.above(index))
        if point is None:
            return None
        example = self.example_for(index, point, self.ladder)
        example.confirm(example.outcome(self.policy).rule == self.rules[index].name)
        return example

    def example_for(self, index: int, point: Point, ladder: Ladder) -> Example:
        """With the meters set so that the packet gets down the ladder, and fires this rule."""
        rule = self.rules[index]
        passed = (self.rules[n] for n in ladder.holding(point.bits, stop=index))
        over = [each.name for each in passed if each.action.verdict and not each.fires_when_over]
        over += [rule.name] if rule.meter and rule.fires_when_over else []
        return replace(example_at(self.space, point), over=tuple(over))
