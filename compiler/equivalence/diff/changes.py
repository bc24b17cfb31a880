"""Writes a difference down for a person, once the reference interpreter has confirmed it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from xdpp.common.diagnostics import Span
from xdpp.compiler.equivalence.diff.traffic import OLD_MARK, Traffic
from xdpp.compiler.equivalence.diff.versions import Version
from xdpp.compiler.symbolic.bdd import Point, meet
from xdpp.compiler.symbolic.witness import witness_at
from xdpp.model.conditions import Condition, In, map_children
from xdpp.model.difference import Change, Kind, Side
from xdpp.model.policy import BUILT_IN, Decide, DynamicSet, NoTrack, NumberSet, Rule, Verdict
from xdpp.model.printer import format_condition, format_packet, format_rule

Terms = Sequence[tuple[Version, Condition]]

_MOST_EARLIER_RULES = 200


class Line(NamedTuple):
    text: str
    span: Span

    @staticmethod
    def of_rule(side: Version, index: int | None) -> Line | None:
        if index is None:
            return None
        return Line(format_rule(side.rules[index]), side.rules[index].span)

    @staticmethod
    def of_notrack(notrack: NoTrack) -> Line:
        return Line(f"notrack if {format_condition(notrack.condition)}", notrack.span)

    @staticmethod
    def of_set(declared: DynamicSet) -> Line:
        return Line(f"dynamic set {declared.name} size {declared.size}", declared.span)


class ChangeWriter:
    def __init__(self, old: Version, new: Version) -> None:
        self._old, self._new, self._space = old, new, old.space
        before, after = old.policy.sets, new.policy.sets
        self._changed_sets = {n for n in before if n in after and _differ(before[n], after[n])}
        self._old_firing, self._new_firing = set(old.reach.matches), set(new.reach.matches)

    def decision(self, kind: Kind, point: Point, mine: int, theirs: int) -> Change:
        """The two rules decide the packet at the point."""
        old, new = self._old, self._new
        terms = [(new, new.rules[theirs].condition), (old, old.rules[mine].condition)]
        traffic = self._traffic(terms)
        earlier = [
            (side, index)
            for side, decider in ((old, mine), (new, theirs))
            for index in islice(
                side.reach.above(decider).stopping(traffic.packets), _MOST_EARLIER_RULES
            )
        ]
        # The rules that changed say the most, so they get the room in the condition.
        for side, index in sorted(earlier, key=lambda each: self._is_in_both(*each)):
            rule = side.rules[index]
            has_changed = not (self._is_in_both(side, index) or self._reads_alike(rule))
            if has_changed or rule.span != BUILT_IN:
                traffic.exclude(rule, self._marked(side, rule.condition), has_changed)
        lines = Line.of_rule(old, mine), Line.of_rule(new, theirs)
        deciders = old.rules[mine].name, new.rules[theirs].name
        return self._write(kind, point, terms, traffic, lines, deciders)

    def rules(
        self, kind: Kind, point: Point, terms: Terms, mine: int | None, theirs: int | None
    ) -> Change:
        lines = Line.of_rule(self._old, mine), Line.of_rule(self._new, theirs)
        return self.lines(kind, point, terms, *lines)

    def lines(
        self, kind: Kind, point: Point, terms: Terms, old: Line | None, new: Line | None
    ) -> Change:
        return self._write(kind, point, terms, self._traffic(terms), (old, new))

    def _write(
        self,
        kind: Kind,
        point: Point,
        terms: Terms,
        traffic: Traffic,
        lines: tuple[Line | None, Line | None],
        deciders: tuple[str, str] | None = None,
    ) -> Change:
        witness = witness_at(self._space, point)
        for _, condition in terms:
            is_inside = meet(point.cube, self._space.of(condition))
            witness.confirm(witness.matches(Rule("", Decide(Verdict.PASS), condition)) == is_inside)
        sides, when = [], list[str]()
        for version, line in zip((self._old, self._new), lines, strict=True):
            staged = version.staged(witness, point)
            outcome, place = staged.outcome(version.policy), None
            if line and line.span != BUILT_IN:
                place = f"{version.label}{line.span.path}:{line.span.line}"
            text = line.text if line else None
            sides.append(Side(outcome.verdict.value, outcome.rule, text, place))
            when += staged.state
        old, new = sides
        witness.confirm(deciders in (None, (old.rule, new.rule)))
        packet, state = format_packet(witness.packet), tuple(dict.fromkeys(when))
        return Change(kind, str(traffic), tuple(traffic.unless), packet, state, old, new)

    def _traffic(self, terms: Terms) -> Traffic:
        return Traffic(self._space, [self._marked(*term) for term in terms])

    def _is_in_both(self, side: Version, index: int) -> bool:
        firing = side.reach.matches[index]
        return firing in self._old_firing and firing in self._new_firing

    def _reads_alike(self, rule: Rule) -> bool:
        """As when only a list has changed under it."""
        old, new = (side.by_name.get(rule.name) for side in (self._old, self._new))
        return old is not None and new is not None and format_rule(old) == format_rule(new)

    def _marked(self, side: Version, condition: Condition) -> Condition:
        """Tells the old contents of a set from the new."""
        if side is self._new or not self._changed_sets:
            return condition
        if isinstance(condition, In) and condition.set_name in self._changed_sets:
            return In(condition.field, condition.values, f"{condition.set_name}{OLD_MARK}")
        return map_children(condition, lambda child: self._marked(side, child))


def _differ(old: object, new: object) -> bool:
    """An earlier release read a set of numbers for fewer fields."""
    if isinstance(old, NumberSet) and isinstance(new, NumberSet):
        return not old.by_field.items() <= new.by_field.items()
    return old != new
