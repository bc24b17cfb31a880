"""An assertion is kept if the new ones, together, claim its verdict for all of its packets."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from xdpp.compiler.equivalence.diff.sets import changed_sets, marked_old
from xdpp.compiler.equivalence.diff.sizes import Region, Ruler
from xdpp.compiler.equivalence.diff.traffic import Traffic
from xdpp.compiler.symbolic.bdd import OutOfBudget, meet
from xdpp.compiler.symbolic.box_index import BoxIndex, members
from xdpp.compiler.symbolic.boxes import Box, around, shape_of
from xdpp.compiler.symbolic.space import Space
from xdpp.compiler.symbolic.witness import typical_point, witness_at
from xdpp.model.conditions import FALSE, And, Condition, Not
from xdpp.model.difference import Edit, Loss, Quote
from xdpp.model.policy import Assertion, Policy, Verdict
from xdpp.model.printer import format_assertion, format_packet


def lost_assertions(old: Policy, new: Policy, old_label: str) -> Iterator[Loss]:
    kept = set() if _is_link_back(old, new) else set(map(_claim, new.assertions))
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
        self._old_claims = set(map(_claim, old.assertions))
        self._old_texts, self._new_texts = _by_text(old), _by_text(new)

    def explain(self, assertion: Assertion, loss: Loss) -> Loss | None:
        """Fills the loss in. None if there is none."""
        space, verdict = self._space, assertion.verdict
        space.bdd.renew_budget()
        covered = space.of(assertion.condition) & space.real & ~space.of(_link(self._old))
        near = members(self._index.overlapping(_box(assertion), self._index.all))
        met = [e for n in near if meet(covered, space.of((e := self._new.assertions[n]).condition))]
        rest = self._promised(verdict, met)
        if not (lost := covered & ~space.bdd.union(map(space.of, rest))).satisfiable():
            return None
        region = Region(space, lost, typical_point(space, lost))
        witness = witness_at(space, region.point)
        witness.confirm(witness.meets(assertion.condition) and not any(map(witness.meets, rest)))
        traffic = Traffic(space, [marked_old(assertion.condition, self._sets)])
        for each in rest:
            traffic.subtract(each)
        if heir := self.namesake(assertion) or next(filter(self._is_fresh, met), None):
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
        others = set(map(_claim, self._old_texts[assertion.text])) - {_claim(assertion)}
        alike = self._new_texts.get(assertion.text, ())
        return next((each for each in alike if _claim(each) not in others), None)

    def _promised(self, verdict: Verdict, assertions: list[Assertion]) -> list[Condition]:
        """The packets to which the new version is sure to give the verdict."""
        claimed = [each.condition for each in assertions if each.verdict is verdict]
        if not _is_link_back(self._old, self._new):
            return claimed
        link = _link(self._new)
        if verdict is Verdict.PASS:
            return [*claimed, link]
        return [And((each, Not(link))) for each in claimed]

    def _is_fresh(self, assertion: Assertion) -> bool:
        """Whether it may be an edited one under another text."""
        return assertion.text not in self._old_texts and _claim(assertion) not in self._old_claims

    @cached_property
    def _index(self) -> BoxIndex:
        return BoxIndex(list(map(_box, self._new.assertions)))

    @cached_property
    def _sets(self) -> set[str]:
        return changed_sets(self._old, self._new)

    @cached_property
    def _space(self) -> Space:
        conditions = [each.condition for each in (*self._doubtful, *self._new.assertions)]
        return Space([*conditions, _link(self._old), _link(self._new)])


def _claim(assertion: Assertion) -> tuple[Verdict, Condition]:
    return assertion.verdict, assertion.condition


def _by_text(policy: Policy) -> dict[str, list[Assertion]]:
    found: dict[str, list[Assertion]] = {}
    for each in policy.assertions:
        found.setdefault(each.text, []).append(each)
    return found


def _box(assertion: Assertion) -> Box:
    return around(shape_of(assertion.condition).boxes)


def _is_link_back(old: Policy, new: Policy) -> bool:
    """The built-in rule takes its packets from every assertion, so its return can weaken any."""
    return new.built_in_link is not None and old.built_in_link is None


def _link(policy: Policy) -> Condition:
    """The packets that its assertions leave out."""
    return rule.condition if (rule := policy.built_in_link) else FALSE


def _quote(assertion: Assertion, label: str = "") -> Quote:
    return Quote.at(format_assertion(assertion), assertion.span, label)
