"""An assertion is kept if the new ones, together, claim its verdict for all of its packets."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from xdpp.compiler.equivalence.diff.sets import changed_sets, marked_old
from xdpp.compiler.equivalence.diff.sizes import Region, Ruler
from xdpp.compiler.equivalence.diff.traffic import Traffic
from xdpp.compiler.symbolic.bdd import OutOfBudget, Packets, meet
from xdpp.compiler.symbolic.space import Space
from xdpp.compiler.symbolic.witness import typical_point, witness_at
from xdpp.model.conditions import FALSE, And, Condition, Not
from xdpp.model.difference import Edit, Loss, Quote
from xdpp.model.policy import Assertion, Policy, Verdict
from xdpp.model.printer import format_assertion, format_packet


def lost_assertions(old: Policy, new: Policy, old_label: str) -> Iterator[Loss]:
    # The built-in rule takes its packets from every assertion, so its return can weaken any.
    is_link_back = new.built_in_link and not old.built_in_link
    kept = set() if is_link_back else set(map(_claim, new.assertions))
    doubtful = [each for each in old.assertions if _claim(each) not in kept]
    coverage = _Coverage(old, new, doubtful)
    for assertion in doubtful:
        quote = _quote(assertion, old_label)
        loss = Loss("assertion", assertion.text, Edit.REMOVED, quote)
        try:
            yield from filter(None, [coverage.explain(assertion, loss)])
        except OutOfBudget:
            namesake = coverage.namesake(assertion)
            yield replace(loss, edit=Edit.UNDECIDED, new=_quote(namesake)) if namesake else loss


class _Coverage:
    def __init__(self, old: Policy, new: Policy, doubtful: list[Assertion]) -> None:
        self._old, self._new, self._doubtful, self._ruler = old, new, doubtful, Ruler()
        self._claimed: dict[Verdict, Packets] = {}

    def explain(self, assertion: Assertion, loss: Loss) -> Loss | None:
        """Fills the loss in. None if there is none."""
        space, verdict = self._space, assertion.verdict
        space.bdd.renew_budget()
        covered = space.of(assertion.condition) & space.real & ~space.of(_link(self._old))
        if verdict not in self._claimed:
            self._claimed[verdict] = space.bdd.union(map(space.of, self._covers(verdict)))
        if not (lost := covered & ~self._claimed[verdict]).satisfiable():
            return None
        region = Region(space, lost, typical_point(space, lost))
        witness = witness_at(space, region.point)
        rest = [each for each in self._covers(verdict) if meet(covered, space.of(each))]
        witness.confirm(witness.meets(assertion.condition) and not any(map(witness.meets, rest)))
        traffic = Traffic(space, [marked_old(assertion.condition, self._sets)])
        for each in rest:
            traffic.subtract(each)
        heirs = (each for each in self._fresh if meet(covered, space.of(each.condition)))
        if heir := self.namesake(assertion) or next(heirs, None):
            edit = Edit.WEAKENED if heir.verdict is verdict else Edit.REVERSED
            loss = replace(loss, edit=edit, new=_quote(heir))
        return replace(
            loss,
            traffic=str(traffic),
            size=self._ruler.measure(region, traffic.fields),
            example=format_packet(witness.packet),
            when=witness.state,
        )

    def namesake(self, assertion: Assertion) -> Assertion | None:
        """Of several with its text, not one that stands for another of the old ones."""
        others = {_claim(e) for e in self._old.assertions if e.text == assertion.text}
        others.remove(_claim(assertion))
        alike = (each for each in self._new.assertions if each.text == assertion.text)
        return next((each for each in alike if _claim(each) not in others), None)

    def _covers(self, verdict: Verdict) -> Iterator[Condition]:
        """The packets to which the new version is sure to give the verdict."""
        link, is_link_back = self._new.built_in_link, not self._old.built_in_link
        for each in self._new.assertions:
            if each.verdict is verdict:
                is_cut = link and is_link_back and verdict is not Verdict.PASS
                yield And((each.condition, Not(_link(self._new)))) if is_cut else each.condition
        if link and verdict is Verdict.PASS:
            yield link.condition

    @cached_property
    def _fresh(self) -> list[Assertion]:
        """Those that may be an old one under another text."""
        texts = {each.text for each in self._old.assertions}
        claims = set(map(_claim, self._old.assertions))
        return [e for e in self._new.assertions if e.text not in texts and _claim(e) not in claims]

    @cached_property
    def _sets(self) -> set[str]:
        return changed_sets(self._old, self._new)

    @cached_property
    def _space(self) -> Space:
        conditions = [each.condition for each in (*self._doubtful, *self._new.assertions)]
        return Space([*conditions, _link(self._old), _link(self._new)])


def _claim(assertion: Assertion) -> tuple[Verdict, Condition]:
    return assertion.verdict, assertion.condition


def _link(policy: Policy) -> Condition:
    """The packets that its assertions leave out."""
    return rule.condition if (rule := policy.built_in_link) else FALSE


def _quote(assertion: Assertion, label: str = "") -> Quote:
    return Quote.at(format_assertion(assertion), assertion.span, label)
