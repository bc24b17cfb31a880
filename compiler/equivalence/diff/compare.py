"""Finds what two policies do differently, or proves that there is nothing.

Suppose that their meters and dynamic sets are in the same state. If every packet then gets the same
action, is logged alike and charges the same meters, they are in the same state after it too; so
they agree on every sequence of packets. Each way in which that can fail is a kind of change.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from xdpp.compiler.equivalence.diff.causes import Causes
from xdpp.compiler.equivalence.diff.changes import ChangeWriter, Draft, Line
from xdpp.compiler.equivalence.diff.decider_pairs import decider_pairs
from xdpp.compiler.equivalence.diff.losses import find_losses
from xdpp.compiler.equivalence.diff.narrowing import narrowed
from xdpp.compiler.equivalence.diff.sets import set_changes
from xdpp.compiler.equivalence.diff.sizes import Region, Ruler
from xdpp.compiler.equivalence.diff.versions import Version, pair_up, parameters, share_meters
from xdpp.compiler.symbolic.bdd import MOST_STEPS, OutOfBudget, Packets, meet
from xdpp.compiler.symbolic.reachability import Above
from xdpp.compiler.symbolic.space import Space
from xdpp.compiler.symbolic.witness import NoExample, typical_point, typical_search
from xdpp.model.conditions import Condition, InDynamic, Not, Reply, any_of, walk
from xdpp.model.difference import Cause, Change, DiffResult, Edit, Kind
from xdpp.model.policy import Forwarding, NoTrack, Policy, Rule, Verdict

MOST_OF_A_KIND = 100

_NEWLY = {Verdict.DROP: Kind.DROPPED, Verdict.PASS: Kind.PASSED, Verdict.FORWARD: Kind.FORWARDED}


def compare(old: Policy, new: Policy, old_label: str = "") -> DiffResult:
    losses = tuple(find_losses(old, new, old_label))
    drafts: list[Draft] = []
    try:
        comparison = _Comparison(*narrowed(old, new), old_label, Causes(old, new))
        for draft in comparison.changes():
            drafts.append(draft)
        is_complete = comparison.is_complete
    except OutOfBudget:
        is_complete = False
    changes = tuple(_measured(_in_order(drafts)))
    equivalent = False if changes else True if is_complete else None
    return DiffResult(equivalent, changes, is_complete, tuple(set_changes(old, new)), losses=losses)


def _in_order(drafts: list[Draft]) -> list[Draft]:
    """By kind, and those with one cause together."""
    causes = {cause: n for n, cause in enumerate(dict.fromkeys(e.change.cause for e in drafts))}
    return sorted(drafts, key=lambda e: (list(Kind).index(e.change.kind), causes[e.change.cause]))


def _measured(drafts: list[Draft]) -> Iterator[Change]:
    """Comes last and has a budget of its own, so that no size costs an answer."""
    ruler = Ruler()
    for change, region, fields in drafts:
        yield replace(change, size=ruler.measure(region, fields)) if region else change


class _Comparison:
    def __init__(self, old: Policy, new: Policy, old_label: str, causes: Causes) -> None:
        lines: list[Rule | NoTrack] = [*old.rules, *new.rules, *old.notracks, *new.notracks]
        self._space = space = Space(line.condition for line in lines)
        self._old, self._new = Version(old, space, old_label), Version(new, space, "")
        self._meters = share_meters(self._old, self._new)
        self._writer = ChangeWriter(self._old, self._new, causes)
        self._counts: Counter[Kind] = Counter()
        self._reported: set[tuple[Version, int]] = set()  # deciders that a change names already
        self.is_complete = True

    def changes(self) -> Iterator[Draft]:
        yield from self._notracks()
        yield from self._set_sizes()
        yield from self._exchanges()
        yield from self._decisions()
        for mine, theirs in self._meters:
            yield from self._meter(mine, theirs)
        yield from self._loggers()

    def _decisions(self) -> Iterator[Draft]:
        old, new = self._old, self._new
        for mine, theirs in decider_pairs(old, new):
            kind = _kind(old.rules[mine], new.rules[theirs])
            if kind is None:
                continue
            if self._counts[kind] == MOST_OF_A_KIND:
                self._cut_short()
                continue
            both = old.reach.matches[mine] & new.reach.matches[theirs]
            if region := self._search(both, old.reach.above(mine), new.reach.above(theirs)):
                self._counts[kind] += 1
                self._reported |= {(old, mine), (new, theirs)}
                yield self._writer.decision(kind, region, mine, theirs)

    def _search(self, packets: Packets, *obstacles: Above) -> Region | None:
        """A change that has no example stays undecided, and the others are still found."""
        try:
            point = typical_search(packets, *obstacles)
        except NoExample:
            self.is_complete = False
            return None
        return Region(self._space, packets, point, obstacles) if point else None

    def _cut_short(self) -> None:
        """The answer is known, so look only a little longer for changes of other kinds."""
        if self.is_complete:
            self._space.bdd.renew_budget(MOST_STEPS // 20)
        self.is_complete = False

    def _meter(self, mine: int, theirs: int) -> Iterator[Draft]:
        old, new = self._old, self._new
        if parameters(old.rules[mine]) != parameters(new.rules[theirs]):
            for side, index in ((new, theirs), (old, mine)):
                if region := self._search(side.reach.matches[index], side.reach.above(index)):
                    traffic = [(side, side.rules[index].condition)]
                    yield self._writer.rules(Kind.METER, region, traffic, mine, theirs)
                    return
        ends = (old, mine, old.matching[mine]), (new, theirs, new.matching[theirs])
        for one, other in (ends, ends[::-1]):
            if found := self._reaching_only(*one, *other):
                yield self._writer.rules(Kind.METER, *found, mine, theirs)

    def _loggers(self) -> Iterator[Draft]:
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
    ) -> tuple[Region, list[tuple[Version, Condition]]] | None:
        """A packet that gets to a rule and not to its twin, and the traffic that it stands for."""
        above, traffic = side.reach.above(index), [(side, side.rules[index].condition)]
        if region := self._search(packets & ~twin_packets, above):
            if twin is not None and not meet(region.point.cube, other.matching[twin]):
                traffic.append((other, Not(other.rules[twin].condition)))
            return region, traffic
        stopped_here = {side.reach.matches[n] for n in above.stopping(packets)}
        for stopper in other.reach.above(twin or 0).stopping(packets):
            stopped = other.reach.matches[stopper]
            if stopped in stopped_here or (other, stopper) in self._reported:
                continue
            if region := self._search(packets & stopped, above, other.reach.above(stopper)):
                return region, [*traffic, (other, other.rules[stopper].condition)]
        return None

    def _notracks(self) -> Iterator[Draft]:
        space, old, new = self._space, self._old, self._new
        for side, other in ((old, new), (new, old)):
            elsewhere = any_of(each.condition for each in other.policy.notracks)
            for each in side.policy.notracks:
                only_here = space.of(each.condition) & ~space.of(elsewhere) & space.real
                if only_here.satisfiable():
                    traffic = [(side, each.condition), (other, Not(elsewhere))]
                    region = Region(space, only_here, typical_point(space, only_here))
                    yield self._writer.notrack(region, traffic, side, each)

    def _set_sizes(self) -> Iterator[Draft]:
        """A set that no rule tests can hold what it likes."""
        old, new = self._old.policy, self._new.policy
        tests = (test for rule in new.rules for test in walk(rule.condition))
        for name, test in {t.set_name: t for t in tests if isinstance(t, InDynamic)}.items():
            before, after = old.dynamic_sets.get(name), new.dynamic_sets[name]
            if before and before.size != after.size:
                cause = Cause("dynamic-set", name, Edit.CHANGED)
                lines = Line.of_set(before), Line.of_set(after)
                yield self._writer.table(Kind.DYNAMIC_SET, test, *lines, cause)

    def _exchanges(self) -> Iterator[Draft]:
        old, new = self._old.policy, self._new.policy
        if old.exchanges != new.exchanges and old.uses(Reply()) and new.uses(Reply()):
            cause = Cause("track-replies", None, Edit.CHANGED)
            was, now = (
                Line(f"track replies {e.exchanges.size}", e.exchanges.span) for e in (old, new)
            )
            yield self._writer.table(Kind.REPLIES, Reply(), was, now, cause)


def _kind(old: Rule, new: Rule) -> Kind | None:
    if new.action.verdict and old.action.verdict is not new.action.verdict:
        if old.action.verdict is Verdict.FORWARD:
            return Kind.UNFORWARDED
        return _NEWLY[new.action.verdict]
    if old.action != new.action:
        both_send = isinstance(old.action, Forwarding) and isinstance(new.action, Forwarding)
        return Kind.TARGET if both_send else Kind.ACTION
    return Kind.LOG if old.log != new.log else None
