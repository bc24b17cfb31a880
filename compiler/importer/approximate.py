"""Turns exact steps into steps that XDP can run, and says how each differs.

A drop keeps the packets that surely meet its condition, and a pass takes all that may. A meter or a
ban counts only the packets that surely get to it. So nothing that iptables lets in is dropped.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, count

from xdpp.compiler.importer.bounds import Bounds
from xdpp.compiler.importer.flatten import Flat
from xdpp.compiler.importer.rates import SHARED
from xdpp.compiler.importer.reach import Reach
from xdpp.compiler.importer.simplify import entering, past, reaching, simplified
from xdpp.compiler.importer.states import tells_new_from_established
from xdpp.compiler.importer.steps import Step
from xdpp.compiler.importer.terms import (
    BEHIND,
    Difference,
    Over,
    assuming,
    both,
    negated,
    replaced,
    sets_in,
    unseen_in,
    varies,
)
from xdpp.model.conditions import FALSE, TRUE, Condition, walk
from xdpp.model.policy import Verdict

_AS_WRITTEN = "the policy has the rule as written in a comment, if you prefer that"
_ANSWERED = "in iptables the packets of an answered flow skip this rule, and XDP cannot tell them"
_UNCOUNTED = "it must not count packets that iptables may drop above, in a rule that is not exact"
_SHADOWED = "an inexact rule above passes all its packets"
_LACKING = "the policy's dynamic set may lack sources that iptables lists"
_OTHER_KEY = "a rule with a meter can list only the prefix that the meter counts by"


def approximate(steps: list[Step], flat: Flat, everything: Reach) -> list[Step]:
    """One that is left out stays in the list, with the condition FALSE."""
    return list(_Approximation(steps, flat, everything).run())


class _Approximation:
    def __init__(self, steps: list[Step], flat: Flat, everything: Reach) -> None:
        self._steps, self._everything, self._reach = steps, everything, everything
        self._visits: dict[object, int] = defaultdict(int)  # to each bucket
        self._users: dict[Over, int] = defaultdict(int)
        for step in steps:
            if step.charges:
                self._visits[step.charges.bucket] += 1
            for over in _meters_in(step.condition) if step.verdict else ():
                self._users[over] += 1
        stateful = (bool(e.verdict) and tells_new_from_established(e.condition) for e in steps)
        self._first_stateful = next(compress(count(), stateful), None)
        self._answered = flat.answered
        self._unhidden = everything  # what would get this far, but for the inexact passes
        self._partial_sets = set(flat.partial_sets)
        while more := self._sets_that_may_lack(self._partial_sets) - self._partial_sets:
            self._partial_sets |= more
        self._charged: dict[Over, Reach] = {}
        self._inexact_drops: list[Condition] = []

    def run(self) -> Iterator[Step]:
        for place, (step, truly) in enumerate(reaching(self._steps, self._everything)):
            self._reach, self._unhidden = (entering(step, e) for e in (self._reach, self._unhidden))
            if step.charges:
                self._charged[step.charges] = truly.within(step.condition)
            elif step.verdict:
                yield from self._carried(step, truly, self._skipping(place))
            elif step.write:
                yield replace(step, condition=FALSE)
            elif not any(unseen_in(step.condition)) and self._reach.meets(step.condition):
                yield step

    def _skipping(self, place: int) -> Condition:
        """The packets that need not meet this step to get in, if their flow's first one did."""
        step, first = self._steps[place], self._first_stateful
        if first is None or (place < first and step.verdict is Verdict.DROP):
            return FALSE
        if place >= first or not (step.write or any(map(varies, walk(step.condition)))):
            return self._answered
        drops = (each for each in self._steps[place:first] if each.verdict is Verdict.DROP)
        return both(self._answered, *(negated(Bounds().surely(each.condition)) for each in drops))

    def _carried(self, step: Step, truly: Reach, answered: Condition) -> Iterator[Step]:
        over = self._meter_of(step)
        guard = self._guard(over) if over or step.write else TRUE
        as_written = _parts(step, over, Bounds(), TRUE)
        cautions = [
            (_ANSWERED, Bounds(answered), TRUE),
            (_LACKING, Bounds(FALSE, self._partial_sets), TRUE),
            (_UNCOUNTED, Bounds(), guard),
        ]
        causes = [
            cause
            for cause, bounds, only in cautions
            if self._differ(as_written, _parts(step, over, bounds, only))
        ]
        stricter = self._live(as_written)[0] if causes else ()
        needed = [self._difference(step, e, _AS_WRITTEN if stricter else BEHIND) for e in causes]
        found = [*self._differences(step, over, truly), *needed]
        if found and step.verdict is Verdict.DROP:
            self._inexact_drops.append(step.condition)
        parts = _parts(step, over, Bounds(answered, self._partial_sets), guard)
        live, self._reach = self._live(parts)
        if live or step is self._steps[-1]:
            first, *others = live or [step]
            yield replace(first, differences=(*step.differences, *found), stricter=stricter)
            yield from (replace(each, comments=(), differences=()) for each in others)
        elif step.verdict is Verdict.DROP:
            why = [each for each in found if not (each.says_effect or each.is_note)]
            if not why and any(self._unhidden.meets(each.condition) for each in parts):
                why = [self._difference(step, _SHADOWED)]
            if why:
                yield replace(step, condition=FALSE, differences=tuple(why), stricter=stricter)
        if step.verdict is Verdict.DROP or all(each.is_note for each in found):
            for each in live:
                self._unhidden = past(each, self._unhidden)

    def _guard(self, over: Over | None) -> Condition:
        """Against what iptables may drop above, which would use up a limit or earn a ban."""
        is_shared = over and not any(key.field == "src" for key in over.meter.keys)
        above = Bounds(FALSE, self._partial_sets if is_shared else ())
        return both(*(negated(above.maybe(each)) for each in self._inexact_drops))

    def _live(self, parts: tuple[Step, Step]) -> tuple[tuple[Step, ...], Reach]:
        live, reach = [], self._reach
        for part in parts:
            if (short := simplified(part, reach)).condition != FALSE:
                live.append(short)
                reach = past(short, reach)
        return tuple(live), reach

    def _differ(self, ours: tuple[Step, Step], theirs: tuple[Step, Step]) -> bool:
        pairs = zip(ours, theirs, strict=True)
        return any(self._reach.tells_apart(one.condition, other.condition) for one, other in pairs)

    def _meter_of(self, step: Step) -> Over | None:
        """xdpp's meters may forgive, so one serves only where being over is the worse lot."""
        signs: dict[Over, set[bool]] = defaultdict(set)

        def note(test: Condition, sign: bool) -> Condition:
            if isinstance(test, Over):
                signs[test].add(sign)
            return test

        replaced(step.condition, note)
        return next((each for each in signs if signs[each] == {step.verdict is Verdict.DROP}), None)

    def _differences(self, step: Step, over: Over | None, truly: Reach) -> Iterator[Difference]:
        yield from dict.fromkeys(each.why for each in unseen_in(step.condition) if each != over)
        if not over:
            return
        yield from over.differences
        firing, regardless = (assuming(step.condition, over, each) for each in _favouring(step))
        is_alone = self._visits[over.bucket] == 1 == self._users[over]
        seen = truly.within(both(firing, negated(regardless)))
        if not (is_alone and seen.is_same(self._charged[over])):
            yield Difference(over.why.span, SHARED)
        if step.write and step.write.key not in over.meter.keys:
            yield self._difference(step, _OTHER_KEY)

    def _difference(self, step: Step, cause: str, hint: str = BEHIND) -> Difference:
        assert step.source
        return Difference(step.source.span, cause, hint)

    def _sets_that_may_lack(self, known: set[str]) -> set[str]:
        """All but those that only rules fill, with nothing inexact at or above any of them."""
        read = {name for step in self._steps for name in sets_in(step.condition)}
        whole, lacking, is_exact = set[str](), set[str](), self._first_stateful is None
        for step in self._steps:
            is_exact &= not (step.verdict and _is_inexact(step, known))
            if step.write:
                is_whole = is_exact and step.verdict and not known & sets_in(step.condition)
                (whole if is_whole else lacking).add(step.write.set_name)
        return read - (whole - lacking)


def _is_inexact(step: Step, partial_sets: set[str]) -> bool:
    if step.differences or any(unseen_in(step.condition)):
        return True
    bound = Bounds.maybe if step.verdict is Verdict.PASS else Bounds.surely
    return bound(Bounds(FALSE, partial_sets), step.condition) != bound(Bounds(), step.condition)


def _parts(step: Step, over: Over | None, bounds: Bounds, guard: Condition) -> tuple[Step, Step]:
    """The step for the packets that it counts or lists, and then for the rest."""
    passes, firing, regardless = step.verdict is Verdict.PASS, step.condition, step.condition
    meter, write, counted = over.meter if over else None, step.write, step.condition
    if over:
        firing, regardless = (assuming(firing, over, each) for each in _favouring(step))
        counted = both(firing, negated(regardless), negated(bounds.answered))
    if write and meter and write.key not in meter.keys:
        write = None
    counted = both(bounds.surely(counted), guard) if write or meter else FALSE
    rest = bounds.maybe(firing) if passes else bounds.surely(regardless)
    rest = both(rest, negated(counted)) if over and passes else rest
    stateful = replace(step, condition=counted, meter=meter, write=write)
    return stateful, replace(step, condition=rest, write=None)


def _meters_in(condition: Condition) -> set[Over]:
    return {each for each in unseen_in(condition) if isinstance(each, Over)}


def _favouring(step: Step) -> tuple[Condition, Condition]:
    """Whether a meter is over when it lets the step fire, and when it does not."""
    return (TRUE, FALSE) if step.verdict is Verdict.DROP else (FALSE, TRUE)
