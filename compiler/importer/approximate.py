"""Turns exact steps into steps that XDP can run, and says how each differs.

A drop keeps the packets that surely meet its condition, and a pass takes all that may. A meter or a
ban counts only the packets that surely get to it. So nothing that iptables lets in is dropped.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from xdpp.compiler.importer.bounds import Bounds
from xdpp.compiler.importer.flatten import Flat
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
    unseen_in,
)
from xdpp.model.conditions import FALSE, TRUE, Condition, InDynamic, walk
from xdpp.model.policy import RateMeter, Verdict

_AS_WRITTEN = "the policy has the rule as written in a comment, if you prefer that"
_ANSWERED = "in iptables the packets of an answered flow skip this rule, and XDP cannot tell them"
_UNCOUNTED = "it must not count packets that iptables may drop above, in a rule that is not exact"
_OTHER_PACKETS = "in iptables, other packets or rules use up this limit too"
_SHADOWED = "an inexact rule above passes all its packets"
_LACKING = "the policy's dynamic set may lack sources that iptables lists"
_OTHER_KEY = "a rule with a meter can list only the prefix that the meter counts by"


def approximate(steps: list[Step], flat: Flat, everything: Reach) -> list[Step]:
    """One that is left out stays in the list, with the condition FALSE."""
    return list(_Approximation(steps, flat, everything).run())


class _Approximation:
    def __init__(self, steps: list[Step], flat: Flat, everything: Reach) -> None:
        self._steps, self._everything, self._reach = steps, everything, everything
        self._meters: dict[object, list[RateMeter]] = defaultdict(list)  # of each bucket
        self._users: dict[Over, int] = defaultdict(int)
        for step in steps:
            if step.charges:
                self._meters[step.charges.bucket].append(step.charges.meter)
            for over in _meters_in(step.condition) if step.verdict else ():
                self._users[over] += 1
        self._is_stateful = any(tells_new_from_established(e.condition) for e in steps if e.verdict)
        self._answered = flat.answered if self._is_stateful else FALSE
        self._partial_sets = flat.partial_sets | self._sets_that_may_lack()
        self._is_past_state = False
        self._charged: dict[Over, Reach] = {}
        self._inexact_drops: list[Condition] = []

    def run(self) -> Iterator[Step]:
        for step, truly in reaching(self._steps, self._everything):
            self._reach = entering(step, self._reach)
            if step.charges:
                self._charged[step.charges] = truly.within(step.condition)
            elif step.verdict:
                self._is_past_state |= tells_new_from_established(step.condition)
                yield from self._carried(step, truly)
            elif step.write:
                yield replace(step, condition=FALSE)
            elif not any(unseen_in(step.condition)) and self._reach.meets(step.condition):
                yield step

    def _carried(self, step: Step, truly: Reach) -> Iterator[Step]:
        over = self._meter_of(step)
        answered = self._answered if step.verdict is Verdict.PASS or self._is_past_state else FALSE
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
            why = why or [self._difference(step, _SHADOWED)]
            yield replace(step, condition=FALSE, differences=tuple(why), stricter=stricter)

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
        usable = (each for each in signs if signs[each] == {step.verdict is Verdict.DROP})
        return next((each for each in usable if len(set(self._meters[each.bucket])) == 1), None)

    def _differences(self, step: Step, over: Over | None, truly: Reach) -> Iterator[Difference]:
        yield from dict.fromkeys(each.why for each in unseen_in(step.condition) if each != over)
        if not over:
            return
        yield from over.differences
        firing, regardless = (assuming(step.condition, over, each) for each in _favouring(step))
        is_alone = len(self._meters[over.bucket]) == 1 == self._users[over]
        seen = truly.within(both(firing, negated(regardless)))
        if not (is_alone and seen.is_same(self._charged[over])):
            yield Difference(over.why.span, _OTHER_PACKETS)
        if step.write and step.write.key not in over.meter.keys:
            yield self._difference(step, _OTHER_KEY)

    def _difference(self, step: Step, cause: str, hint: str = BEHIND) -> Difference:
        assert step.source
        return Difference(step.source.span, cause, hint)

    def _sets_that_may_lack(self) -> set[str]:
        """All but those that only rules fill, with nothing inexact at or above any of them."""
        tests = (test for step in self._steps for test in walk(step.condition))
        read = {test.set_name for test in tests if isinstance(test, InDynamic)}
        whole, lacking, is_exact = set[str](), set[str](), not self._is_stateful
        for step in self._steps:
            is_exact &= not (step.verdict and (step.differences or any(unseen_in(step.condition))))
            if step.write:
                (whole if is_exact and step.verdict else lacking).add(step.write.set_name)
        return read - (whole - lacking)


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
