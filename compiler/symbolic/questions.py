"""Asks which packets reach a rule: of the boxes first, and of the diagrams if those cannot tell."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from xdpp.compiler.symbolic.boxes import Shape, shape_of_all, without
from xdpp.compiler.symbolic.reachability import Reachability, reaches
from xdpp.compiler.symbolic.sieve import Sieve
from xdpp.compiler.symbolic.space import Space
from xdpp.model.conditions import FALSE, Condition
from xdpp.model.policy import Rule


class Questions:
    def __init__(
        self, rules: Sequence[Rule], others: Iterable[Condition] = (), steps: int | None = None
    ) -> None:
        """They may be about the tests of the rules, and of `others`. `steps` is their budget."""
        self._rules, self._others, self._steps = rules, others, steps
        self.sieve = Sieve(rules)

    @cached_property
    def diagrams(self) -> Reachability:
        space = Space([*(rule.condition for rule in self._rules), *self._others])
        space.bdd.renew_budget(self._steps)
        return Reachability.of(space, self._rules, self.sieve)

    def reaches(self, index: int, inside: Sequence[Condition], outside: Condition = FALSE) -> bool:
        """Whether a packet that meets all of `inside`, and not `outside`, gets to the rule."""
        (boxes, is_exact), hole = (
            shape_of_all(map(self.sieve.shape, inside)),
            self.sieve.shape(outside),
        )
        packets = without(boxes, hole.boxes) if hole.is_exact else None
        above = self.sieve.above(index)
        if packets is not None and (sifted := self.sieve.sift(Shape(packets, is_exact), above)):
            return sifted.passing is not None
        space = self.diagrams.space
        left = space.bdd.intersection(map(space.of, inside)) & ~space.of(outside)
        return reaches(left, self.diagrams.above(index))
