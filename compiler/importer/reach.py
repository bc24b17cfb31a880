"""The packets that get as far as some rule, and what that makes needless in a condition."""

from collections.abc import Iterable
from itertools import accumulate

from xdpp.compiler.importer.terms import Named, Unseen, both, either, negated
from xdpp.compiler.symbolic.bdd import OPTIONAL_STEPS, Packets
from xdpp.compiler.symbolic.space import Space
from xdpp.model import conditions as c
from xdpp.model.conditions import FALSE, TRUE, Condition
from xdpp.model.fields import Field


class Reach:
    """Knows only what a condition says outright. It serves rulesets too large to analyse."""

    def __init__(self, *, is_empty: bool = False) -> None:
        self.is_empty = is_empty

    def within(self, condition: Condition) -> "Reach":
        return Reach(is_empty=self.is_empty or condition == FALSE)

    def meets(self, condition: Condition) -> bool:
        return not self.within(condition).is_empty

    def is_same(self, other: "Reach") -> bool:
        """True only if that is certain."""
        return False

    def tells_apart(self, one: Condition, other: Condition) -> bool:
        pairs = ((one, other), (other, one))
        return one != other and any(self.meets(both(a, negated(b))) for a, b in pairs)

    def simplified(self, condition: Condition) -> Condition:
        return FALSE if self.is_empty else condition


class Diagrams:
    """Any unseen test may hold or not, whatever the packet."""

    def __init__(self, conditions: Iterable[Condition]) -> None:
        seen: dict[int, Condition] = {}
        pending = list(conditions)
        while pending:
            if id(part := pending.pop()) not in seen:
                seen[id(part)] = part
                pending += (part.surely, part.maybe) if isinstance(part, Unseen) else ()
                pending += c.children(part)
        tests = (each for each in seen.values() if not c.children(each))
        self.space = Space(each for each in tests if not isinstance(each, Unseen))
        self.space.bdd.renew_budget(OPTIONAL_STEPS)
        self._values: dict[Field, list[Packets]] = {}
        self._known: dict[int, tuple[Packets, Condition]] = {}

    def of(self, condition: Condition) -> Packets:
        if not (known := self._known.get(id(condition))):
            known = self._known[id(condition)] = self._translate(condition), condition
        return known[0]

    def _translate(self, condition: Condition) -> Packets:
        bdd = self.space.bdd
        if isinstance(condition, Unseen):
            values = enumerate(self._values_of(condition.field))
            return bdd.union(packets for value, packets in values if value in condition.values)
        if not (parts := list(map(self.of, c.children(condition)))):
            return self.space.of(condition)
        if isinstance(condition, c.Not):
            return ~parts[0]
        return bdd.union(parts) if isinstance(condition, c.Or) else bdd.intersection(parts)

    def _values_of(self, hidden: Field) -> list[Packets]:
        if hidden not in self._values:
            values = [self.space.bdd.everything]
            for _ in range(hidden.maximum):
                variable = self.space.bdd.add_variable()
                values[-1:] = values[-1] & variable, values[-1] & ~variable
            self._values[hidden] = values
        return self._values[hidden]


class ExactReach(Reach):
    """Raises OutOfBudget."""

    def __init__(self, diagrams: Diagrams, packets: Packets) -> None:
        diagrams.space.bdd.spend()
        super().__init__(is_empty=not packets.satisfiable())
        self._diagrams, self._packets = diagrams, packets

    def within(self, condition: Condition) -> "ExactReach":
        return ExactReach(self._diagrams, self._packets & self._diagrams.of(condition))

    def is_same(self, other: Reach) -> bool:
        return isinstance(other, ExactReach) and self._packets == other._packets

    def simplified(self, condition: Condition) -> Condition:
        """A condition that holds for the same of these packets, with no needless part."""
        holding = self.within(condition)
        if holding.is_empty or holding.is_same(self):
            return FALSE if holding.is_empty else TRUE
        if isinstance(condition, c.Not):
            inside = self.simplified(condition.term)
            return both(*map(negated, inside.terms if isinstance(inside, c.Or) else [inside]))
        if isinstance(condition, Named):
            inside = self.simplified(condition.term)
            is_alike_in_both_families = not (isinstance(inside, c.In) and inside.field.family)
            return inside if is_alike_in_both_families and not c.children(inside) else condition
        if isinstance(condition, c.And):
            return both(*self._simplified_terms(condition.terms))
        if isinstance(condition, c.Or):
            opposites = self._simplified_terms([negated(term) for term in condition.terms])
            return either(*map(negated, opposites))
        return condition

    def _simplified_terms(self, terms: Iterable[Condition]) -> list[Condition]:
        """From the last, since a jump's tests come first and say most to a reader."""
        pending, kept = list(terms), []
        before = list(accumulate(pending, ExactReach.within, initial=self))
        after = self._packets
        while pending:
            term = pending.pop()
            others = ExactReach(self._diagrams, before[len(pending)]._packets & after)
            kept.append(others.simplified(term))
            after &= self._diagrams.of(kept[-1])
        return kept[::-1]
