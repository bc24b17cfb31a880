"""Writes a difference down for a person, once the reference interpreter has confirmed it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from xdpp.common.diagnostics import Span
from xdpp.compiler.equivalence.diff.causes import Causes
from xdpp.compiler.equivalence.diff.sets import changed_sets, marked_old
from xdpp.compiler.equivalence.diff.sizes import Region
from xdpp.compiler.equivalence.diff.traffic import Traffic
from xdpp.compiler.equivalence.diff.versions import Version
from xdpp.compiler.symbolic.bdd import Point, meet
from xdpp.compiler.symbolic.witness import Witness, typical_point, witness_at
from xdpp.model.conditions import Condition
from xdpp.model.difference import Cause, Change, Edit, Kind, Side
from xdpp.model.fields import Field
from xdpp.model.policy import BUILT_IN, DynamicSet, NoTrack, Rule
from xdpp.model.printer import format_condition, format_dynamic_set, format_packet, format_rule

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
        return Line(format_dynamic_set(declared), declared.span)


class Draft(NamedTuple):
    """A change that is yet to be measured."""

    change: Change
    region: Region | None  # None if it is about a table, not about certain packets
    fields: set[Field]


class ChangeWriter:
    def __init__(self, old: Version, new: Version, causes: Causes) -> None:
        self._old, self._new, self._space, self._causes = old, new, old.space, causes
        self._changed_sets = changed_sets(old.policy, new.policy)
        self._old_firing, self._new_firing = set(old.reach.matches), set(new.reach.matches)

    def decision(self, kind: Kind, region: Region, mine: int, theirs: int) -> Draft:
        """The two rules decide the packets of the region."""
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
        was, now = old.rules[mine], new.rules[theirs]
        change, staged = self._write(kind, region.point, terms, traffic, lines)
        staged[0].confirm((was.name, now.name) == (change.old.rule, change.new.rule))
        cause = self._causes.of_decision(was, now, *staged)
        return Draft(replace(change, cause=cause), region, traffic.fields)

    def rules(
        self, kind: Kind, region: Region, terms: Terms, mine: int | None, theirs: int | None
    ) -> Draft:
        ends, traffic = ((self._old, mine), (self._new, theirs)), self._traffic(terms)
        lines = Line.of_rule(*ends[0]), Line.of_rule(*ends[1])
        change, (witness, _) = self._write(kind, region.point, terms, traffic, lines)
        was, now = (None if index is None else side.rules[index] for side, index in ends)
        cause = self._causes.of_rule(was, now, witness)
        return Draft(replace(change, cause=cause), region, traffic.fields)

    def notrack(self, region: Region, terms: Terms, side: Version, notrack: NoTrack) -> Draft:
        line, traffic = Line.of_notrack(notrack), self._traffic(terms)
        lines = (line, None) if side is self._old else (None, line)
        change, _ = self._write(Kind.NOTRACK, region.point, terms, traffic, lines)
        cause = Cause("notrack", None, Edit.CHANGED)
        return Draft(replace(change, cause=cause), region, traffic.fields)

    def table(self, kind: Kind, test: Condition, old: Line, new: Line, cause: Cause) -> Draft:
        """The table that answers the test has another size."""
        terms = [(self._new, test)]
        point = typical_point(self._space, self._space.of(test) & self._space.real)
        change, _ = self._write(kind, point, terms, self._traffic(terms), (old, new))
        return Draft(replace(change, cause=cause, size={}), None, set())

    def _write(
        self,
        kind: Kind,
        point: Point,
        terms: Terms,
        traffic: Traffic,
        lines: tuple[Line | None, Line | None],
    ) -> tuple[Change, list[Witness]]:
        """Also the example, with the meters as each version has them."""
        witness = witness_at(self._space, point)
        for _, condition in terms:
            is_inside = meet(point.cube, self._space.of(condition))
            witness.confirm(witness.meets(condition) == is_inside)
        sides, examples, when = [], [], list[str]()
        for version, line in zip((self._old, self._new), lines, strict=True):
            examples.append(staged := version.staged(witness, point))
            outcome, place = staged.outcome(version.policy), None
            if line and line.span != BUILT_IN:
                place = f"{version.label}{line.span.path}:{line.span.line}"
            text = line.text if line else None
            sides.append(Side(outcome.verdict.value, outcome.rule, text, place))
            when += staged.state
        old, new = sides
        packet, state = format_packet(witness.packet), tuple(dict.fromkeys(when))
        return Change(kind, str(traffic), tuple(traffic.unless), packet, state, old, new), examples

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
        return condition if side is self._new else marked_old(condition, self._changed_sets)
