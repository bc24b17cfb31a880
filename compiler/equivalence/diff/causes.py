"""Traces a change back to the edit that brought it about, by what its example meets."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from xdpp.compiler.equivalence.diff.narrowing import longest_run
from xdpp.compiler.symbolic.witness import Witness
from xdpp.model.addresses import AddressSet
from xdpp.model.conditions import Condition, In, walk
from xdpp.model.difference import Cause, Edit
from xdpp.model.packet import Packet
from xdpp.model.policy import Balance, Policy, Rule
from xdpp.model.printer import format_rule


class Causes:
    def __init__(self, old: Policy, new: Policy) -> None:
        self._old, self._new = old, new
        self._lets = [
            (name, before, after)
            for name, before in (old.lets or {}).items()
            if (after := (new.lets or {}).get(name))
        ]

    def of_decision(self, was: Rule, now: Rule, before: Witness, after: Witness) -> Cause | None:
        """One rule decided the example, and now another does, or the same in another way."""
        successor, forerunner = self._successors.get(was.name), self._forerunners.get(now.name)
        if successor is now:
            return self.of_rule(was, now, after)
        lets_go, takes = not _decides(successor, after), not _decides(forerunner, before)
        is_ahead = successor is None or self._places[now.name] < self._places[successor.name]
        if takes and is_ahead:
            return self.of_rule(forerunner, now, after)
        if lets_go:
            return self.of_rule(was, successor, after)
        return Cause("rule", was.name if now.name in self._unmoved else now.name, Edit.MOVED)

    def of_rule(self, was: Rule | None, now: Rule | None, witness: Witness) -> Cause | None:
        """None if the two versions of the rule read alike."""
        was = was or (now and self._forerunners.get(now.name))
        now = now or (was and self._successors.get(was.name))
        if was is None:
            return Cause("rule", now.name, Edit.ADDED) if now else None
        if now is None:
            return Cause("rule", was.name, Edit.REMOVED)
        if part := next(self._parts_to_blame(was, now, witness), None):
            return Cause(*part, Edit.CHANGED)
        is_alike = format_rule(replace(was, name=now.name), None) == format_rule(now, None)
        return None if is_alike else Cause("rule", now.name, Edit.CHANGED)

    def _parts_to_blame(self, was: Rule, now: Rule, witness: Witness) -> Iterator[tuple[str, str]]:
        """The named parts of a rule that answer otherwise for the example, innermost first."""
        old_parts, new_parts = list(walk(was.condition)), list(walk(now.condition))
        if witness.meets(was.condition) == witness.meets(now.condition):
            one, other = was.action, now.action
            if not (isinstance(one, Balance) and isinstance(other, Balance)):
                return
            if one.set_name == other.set_name and one.backends != other.backends:
                yield "set", one.set_name
            return
        for test in (*old_parts, *new_parts):
            if isinstance(test, In) and (name := test.set_name or test.outside_of):
                answers = {_holds(e, name, test, witness.packet) for e in (self._old, self._new)}
                if answers == {True, False}:
                    yield "set", name
        old_ids, new_ids = set(map(id, old_parts)), set(map(id, new_parts))
        lets = [
            (_length(after), name)
            for name, before, after in self._lets
            if id(before) in old_ids
            and id(after) in new_ids
            and witness.meets(before) != witness.meets(after)
        ]
        if lets:
            yield "let", min(lets, key=lambda each: each[0])[1]

    @cached_property
    def _twins(self) -> list[tuple[Rule, Rule]]:
        """Rules of one name, or that differ in nothing else."""
        old, new = ({rule.name: rule for rule in each.rules} for each in (self._old, self._new))
        renamed = {replace(rule, name=""): rule for name, rule in new.items() if name not in old}
        pairs = (
            (rule, new.get(name) or renamed.pop(replace(rule, name=""), None))
            for name, rule in old.items()
        )
        return [(was, now) for was, now in pairs if now]

    @cached_property
    def _successors(self) -> dict[str, Rule]:
        return {was.name: now for was, now in self._twins}

    @cached_property
    def _forerunners(self) -> dict[str, Rule]:
        return {now.name: was for was, now in self._twins}

    @cached_property
    def _places(self) -> dict[str, int]:
        return {rule.name: index for index, rule in enumerate(self._new.rules)}

    @cached_property
    def _unmoved(self) -> set[str]:
        run = longest_run([(n, self._places[now.name]) for n, (_, now) in enumerate(self._twins)])
        return {self._new.rules[place].name for _, place in run}


def _decides(rule: Rule | None, witness: Witness) -> bool:
    return rule is not None and rule.action.verdict is not None and witness.fires(rule)


def _holds(policy: Policy, set_name: str, test: In, packet: Packet) -> bool | None:
    """Whether the set holds the packet's value of the tested field. None if it cannot."""
    members, value = policy.sets.get(set_name), test.field.read(packet)
    if members is None or value is None:
        return None
    if isinstance(members, AddressSet):
        return value in members[packet.family]
    return value in members.by_field.get(test.field.name, ())


def _length(condition: Condition) -> int:
    return sum(1 for _ in walk(condition))
