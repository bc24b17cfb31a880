"""Answers "can any of these packets get past those rules?" from boxes alone, where they tell.

A search cuts one rule after another out of a box. It ends with a box that no rule is left to stop,
or with nothing left. Either is a proof, unless a rule that is no exact box took part.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from xdpp.compiler.symbolic.box_index import BoxIndex, bits_at, lowest
from xdpp.compiler.symbolic.boxes import Box, Shape, around, common, shape_of, shape_of_all, without
from xdpp.compiler.symbolic.well_formed import UNSEEN
from xdpp.model.conditions import WITH_PORTS, And, Condition
from xdpp.model.fields import PROTO
from xdpp.model.policy import Rule

_STEPS_A_SEARCH, _STEPS_A_RULE = 2000, 100


class Sifted(NamedTuple):
    passing: Box | None  # real packets, which all get through
    stoppers: Sequence[int]  # if none does, these rules together stop every packet


class Sieve:
    """A set of rules is a number with a bit for each."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        # By identity, because hashing is deep; the condition is kept so that its id stays its own.
        self._known: dict[int, tuple[Shape, Condition]] = {}
        self.shapes = [self.shape(matched_by(rule)) for rule in rules]
        self._rules = rules
        self.boxes = [around(shape.boxes) for shape in self.shapes]
        self.index = BoxIndex(self.boxes)
        self.stops = bits_at(n for n, rule in enumerate(rules) if rule.always_decides)
        self._steps_left = _STEPS_A_SEARCH + _STEPS_A_RULE * len(rules)

    def shape(self, condition: Condition) -> Shape:
        if not (known := self._known.get(id(condition))):
            if isinstance(condition, And):
                known = shape_of_all(map(self.shape, condition.terms)), condition
            else:
                known = shape_of(condition), condition
            self._known[id(condition)] = known
        return known[0]

    def above(self, index: int) -> int:
        return self.stops & (1 << index) - 1

    def sift(self, packets: Shape, stops: int, goals: int | None = None) -> Sifted | None:
        """None if boxes cannot tell. With `goals`, a packet must also match one of those rules,
        and get past only the `stops` that come before it."""
        suspects = stops if goals is None else stops | goals
        pending = [(box, suspects) for box in packets.boxes]
        stoppers, is_sure = dict[int, None](), True
        for _ in range(min(_STEPS_A_SEARCH, self._steps_left)):
            if not pending:
                return Sifted(None, list(stoppers)) if is_sure else None
            box, suspects = pending.pop()
            if (holes := _unseen(box.get(PROTO))) and (real := without([box], holes)) != [box]:
                assert real is not None
                pending += ((each, suspects) for each in real)
                continue
            self._steps_left -= 1
            sought = box
            in_the_way = suspects = self.index.overlapping(box, suspects)
            if goals is not None:
                if not suspects & goals:
                    continue
                goal = lowest(suspects & goals)
                met = (common(box, each) for each in self.shapes[goal].boxes)
                if (part := next((each for each in met if each is not None), None)) is None:
                    pending.append((box, suspects ^ 1 << goal))
                    continue
                if not self.shapes[goal].is_exact:
                    return None
                sought, in_the_way = part, self.index.overlapping(part, suspects & (1 << goal) - 1)
            passing = sought
            if in_the_way:
                passing = self.index.corner(sought)
                in_the_way = self.index.overlapping(passing, in_the_way)
            if not in_the_way:
                return Sifted(passing, ()) if packets.is_exact else None
            # Lists tend to go from narrow rules to wide ones.
            stopper = self.index.most_covering(sought, in_the_way).bit_length() - 1
            holes, is_exact = self.shapes[stopper]
            if not is_exact:
                holes, is_exact = shape_of(matched_by(self._rules[stopper]), within=box)
            if (left := without([box], holes)) is None:
                return None
            if left != [box]:
                stoppers[stopper], is_sure = None, is_sure and is_exact
            suspects ^= 1 << stopper
            pending += ((each, suspects) for each in left)
        return None


def matched_by(rule: Rule) -> Condition:
    """The packets that fire the rule or charge its meter, if they get that far."""
    return And((rule.condition, WITH_PORTS)) if rule.needs_ports else rule.condition


@cache
def _unseen(protocols: tuple[int, int] | None) -> Sequence[Box]:
    """The packets of these protocols that cannot exist."""
    box = {PROTO: protocols} if protocols else {}
    return [each for each in shape_of(UNSEEN).boxes if common(each, box)]
