"""Finds what two policies do differently, or proves that there is nothing.

Suppose that their meters and dynamic sets are in the same state. If every packet then gets the same
action, is logged alike and charges the same meters, they are in the same state after it too; so
they agree on every sequence of packets. Each way in which that can fail is a kind of change.
"""

from collections import Counter
from collections.abc import Iterator

from xdpp.compiler.equivalence.diff.changes import ChangeWriter, Line
from xdpp.compiler.equivalence.diff.decider_pairs import decider_pairs
from xdpp.compiler.equivalence.diff.narrowing import narrowed
from xdpp.compiler.equivalence.diff.sets import set_changes
from xdpp.compiler.equivalence.diff.versions import Version, pair_up, parameters, share_meters
from xdpp.compiler.symbolic.bdd import MOST_STEPS, OutOfBudget, Packets, Point, meet
from xdpp.compiler.symbolic.reachability import Above
from xdpp.compiler.symbolic.space import Space
from xdpp.compiler.symbolic.witness import NoExample, typical_point, typical_search
from xdpp.model.conditions import Condition, InDynamic, Not, Reply, any_of, walk
from xdpp.model.difference import Change, DiffResult, Kind
from xdpp.model.policy import Forwarding, NoTrack, Policy, Rule, Verdict

MOST_OF_A_KIND = 100

_NEWLY = {Verdict.DROP: Kind.DROPPED, Verdict.PASS: Kind.PASSED, Verdict.FORWARD: Kind.FORWARDED}


def compare(old: Policy, new: Policy, old_label: str = "") -> DiffResult:
    changes: list[Change] = []
    try:
        comparison = _Comparison(*narrowed(old, new), old_label)
        for change in comparison.changes():
            changes.append(change)
        is_complete = comparison.is_complete
    except OutOfBudget:
        is_complete = False
    changes.sort(key=lambda change: list(Kind).index(change.kind))
    equivalent = False if changes else True if is_complete else None
    return DiffResult(equivalent, tuple(changes), is_complete, tuple(set_changes(old, new)))


class _Comparison:
    def __init__(self, old: Policy, new: Policy, old_label: str) -> None:
        lines: list[Rule | NoTrack] = [*old.rules, *new.rules, *old.notracks, *new.notracks]
        self._space = space = Space(line.condition for line in lines)
        self._old, self._new = Version(old, space, old_label), Version(new, space, "")
        self._meters = share_meters(self._old, self._new)
        self._writer = ChangeWriter(self._old, self._new)
        self._counts: Counter[Kind] = Counter()
        self._reported: set[tuple[Version, int]] = set()  # deciders that a change names already
        self.is_complete = True

    def changes(self) -> Iterator[Change]:
        yield from self._notracks()
        yield from self._set_sizes()
        yield from self._exchanges()
        yield from self._decisions()
        for mine, theirs in self._meters:
            yield from self._meter(mine, theirs)
        yield from self._loggers()

    def _decisions(self) -> Iterator[Change]:
        old, new = self._old, self._new
        for mine, theirs in decider_pairs(old, new):
            kind = _kind(old.rules[mine], new.rules[theirs])
            if kind is None:
                continue
            if self._counts[kind] == MOST_OF_A_KIND:
                self._cut_short()
                continue
            both = old.reach.matches[mine] & new.reach.matches[theirs]
            if point := self._search(both, old.reach.above(mine), new.reach.above(theirs)):
                self._counts[kind] += 1
                self._reported |= {(old, mine), (new, theirs)}
                yield self._writer.decision(kind, point, mine, theirs)

    def _search(self, packets: Packets, *obstacles: Above) -> Point | None:
        """A change that has no example stays undecided, and the others are still found."""
        try:
            return typical_search(packets, *obstacles)
        except NoExample:
            self.is_complete = False
            return None

    def _cut_short(self) -> None:
        """The answer is known, so look only a little longer for changes of other kinds."""
        if self.is_complete:
            self._space.bdd.renew_budget(MOST_STEPS // 20)
        self.is_complete = False

    def _meter(self, mine: int, theirs: int) -> Iterator[Change]:
        old, new = self._old, self._new
        if parameters(old.rules[mine]) != parameters(new.rules[theirs]):
            for side, index in ((new, theirs), (old, mine)):
                if point := self._search(side.reach.matches[index], side.reach.above(index)):
                    traffic = [(side, side.rules[index].condition)]
                    yield self._writer.rules(Kind.METER, point, traffic, mine, theirs)
                    return
        ends = (old, mine, old.matching[mine]), (new, theirs, new.matching[theirs])
        for one, other in (ends, ends[::-1]):
            if found := self._reaching_only(*one, *other):
                yield self._writer.rules(Kind.METER, *found, mine, theirs)

    def _loggers(self) -> Iterator[Change]:
        """`count ... log` rules."""
        old, new = self._old, self._new
        pairs = pair_up(
            (old, old.loggers),
            (new, new.loggers),
            lambda side, n: side.reach.matches[n],
            lambda side, n: side.rules[n].name,
        )
        twins = {old: dict(pairs), new: {theirs: mine for mine, theirs in pairs}}
        for side, other in ((old, new), (new, old)):
            for index in side.loggers:
                twin, logged = twins[side].get(index), side.reach.matches[index]
                also = self._space.bdd.nothing if twin is None else other.reach.matches[twin]
                if found := self._reaching_only(side, index, logged, other, twin, also):
                    ends = (index, twin) if side is old else (twin, index)
                    yield self._writer.rules(Kind.LOG, *found, *ends)

    def _reaching_only(
        self,
        side: Version,
        index: int,
        packets: Packets,
        other: Version,
        twin: int | None,
        twin_packets: Packets,
    ) -> tuple[Point, list[tuple[Version, Condition]]] | None:
        """A packet that gets to a rule and not to its twin, and the traffic that it stands for."""
        above, traffic = side.reach.above(index), [(side, side.rules[index].condition)]
        if point := self._search(packets & ~twin_packets, above):
            if twin is not None and not meet(point.cube, other.matching[twin]):
                traffic.append((other, Not(other.rules[twin].condition)))
            return point, traffic
        stopped_here = {side.reach.matches[n] for n in above.stopping(packets)}
        for stopper in other.reach.above(twin or 0).stopping(packets):
            stopped = other.reach.matches[stopper]
            if stopped in stopped_here or (other, stopper) in self._reported:
                continue
            if point := self._search(packets & stopped, above, other.reach.above(stopper)):
                return point, [*traffic, (other, other.rules[stopper].condition)]
        return None

    def _notracks(self) -> Iterator[Change]:
        space, old, new = self._space, self._old, self._new
        for side, other in ((old, new), (new, old)):
            elsewhere = any_of(each.condition for each in other.policy.notracks)
            for each in side.policy.notracks:
                only_here = space.of(each.condition) & ~space.of(elsewhere) & space.real
                if only_here.satisfiable():
                    traffic = [(side, each.condition), (other, Not(elsewhere))]
                    line = Line.of_notrack(each)
                    lines = (line, None) if side is old else (None, line)
                    point = typical_point(space, only_here)
                    yield self._writer.lines(Kind.NOTRACK, point, traffic, *lines)

    def _set_sizes(self) -> Iterator[Change]:
        """A set that no rule tests can hold what it likes."""
        space, old, new = self._space, self._old.policy, self._new.policy
        tests = (test for rule in new.rules for test in walk(rule.condition))
        for name, test in {t.set_name: t for t in tests if isinstance(t, InDynamic)}.items():
            before, after = old.dynamic_sets.get(name), new.dynamic_sets[name]
            if before and before.size != after.size:
                point = typical_point(space, space.of(test) & space.real)
                lines = Line.of_set(before), Line.of_set(after)
                yield self._writer.lines(Kind.DYNAMIC_SET, point, [(self._new, test)], *lines)

    def _exchanges(self) -> Iterator[Change]:
        space, old, new = self._space, self._old.policy, self._new.policy
        if old.exchanges != new.exchanges and old.uses(Reply()) and new.uses(Reply()):
            point = typical_point(space, space.of(Reply()) & space.real)
            lines = (
                Line(f"track replies {e.exchanges.size}", e.exchanges.span) for e in (old, new)
            )
            yield self._writer.lines(Kind.REPLIES, point, [(self._new, Reply())], *lines)


def _kind(old: Rule, new: Rule) -> Kind | None:
    if new.action.verdict and old.action.verdict is not new.action.verdict:
        if old.action.verdict is Verdict.FORWARD:
            return Kind.UNFORWARDED
        return _NEWLY[new.action.verdict]
    if old.action != new.action:
        both_send = isinstance(old.action, Forwarding) and isinstance(new.action, Forwarding)
        return Kind.TARGET if both_send else Kind.ACTION
    return Kind.LOG if old.log != new.log else None
