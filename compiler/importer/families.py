"""Joins the steps of IPv4 and IPv6, so that a rule which both have is written once."""

from dataclasses import replace
from difflib import SequenceMatcher

from xdpp.compiler.importer.steps import Step
from xdpp.compiler.importer.terms import both
from xdpp.model import conditions as c, fields
from xdpp.model.conditions import FALSE, TRUE, WORDS, Condition
from xdpp.model.packet import icmp_protocol
from xdpp.model.policy import Verdict
from xdpp.model.prefix import FAMILIES, Family
from xdpp.model.ranges import Ranges

_UNKNOWN = 2


def join_families(by_family: dict[Family, list[Step]]) -> list[Step]:
    """Each list ends with its default, and so does the result."""
    lists = {f: [_with_icmp_named(step, f) for step in steps] for f, steps in by_family.items()}
    if len(lists) == 1:
        ((family, steps),) = lists.items()
        return _pass_other_family(steps, family)
    ours, theirs = (lists[family] for family in FAMILIES)
    matcher = SequenceMatcher(a=list(map(_key, ours[:-1])), b=list(map(_key, theirs[:-1])))
    joined: list[Step] = []
    for kind, start, stop, their_start, their_stop in matcher.get_opcodes():
        some, others = ours[start:stop], theirs[their_start:their_stop]
        if kind == "equal":
            joined += map(_joined, some, others)
        else:
            joined += [_only(each, Family.IPV4) for each in some]
            joined += [_only(each, Family.IPV6) for each in others]
    if _key(ours[-1]) == _key(theirs[-1]):
        return [*joined, _joined(ours[-1], theirs[-1])]
    return [*joined, _only(theirs[-1], Family.IPV6), ours[-1]]


def _key(step: Step) -> object:
    """Each family has meters of its own."""
    if step.meter or step.write:
        return id(step)
    if step.condition == FALSE:
        return step.source and (step.source.matches, step.source.target.name)
    return step.verdict, step.condition, step.log


def _joined(ours: Step, theirs: Step) -> Step:
    return replace(
        ours,
        comments=tuple(dict.fromkeys((*ours.comments, *theirs.comments))),
        differences=(*ours.differences, *theirs.differences),
        twin=theirs.source,
    )


def _only(step: Step, family: Family) -> Step:
    guard = c.IsFamily(family) if _may_hold(step.condition, _other(family)) else TRUE
    stricter = tuple(_only(each, family) for each in step.stricter)
    return replace(step, condition=both(guard, step.condition), stricter=stricter)


def _pass_other_family(steps: list[Step], family: Family) -> list[Step]:
    other = _other(family)
    acting = (step for step in steps if step.verdict is Verdict.DROP or step.meter or step.write)
    if not any(_may_hold(step.condition, other) for step in acting):
        return steps
    comment = f"Only the rules for IPv{family} were imported."
    return [Step(c.IsFamily(other), Verdict.PASS, None, other.keyword, (comment,)), *steps]


def _other(family: Family) -> Family:
    return Family.IPV6 if family is Family.IPV4 else Family.IPV4


def _may_hold(condition: Condition, family: Family) -> bool:
    def judge(test: c.Test) -> int:
        if isinstance(test, c.IsFamily):
            return test.family is family
        return _UNKNOWN * (not isinstance(test, c.In) or test.field.family in (None, family))

    return bool(c.truth(condition, judge))


def _with_icmp_named(step: Step, family: Family) -> Step:
    """A test of the type says by itself that the packet is ICMP."""
    protocol = c.In(fields.PROTO, Ranges.of(icmp_protocol(family)))
    terms = c.conjuncts(step.condition)
    is_said = any(isinstance(e, c.In) and e.field.attribute == "icmp_type" for e in terms)
    word = WORDS["icmp" if family is Family.IPV4 else "icmp6"]
    named = (
        word if each == protocol else each for each in terms if not is_said or each != protocol
    )
    stricter = tuple(_with_icmp_named(each, family) for each in step.stricter)
    return replace(step, condition=c.all_of(named), stricter=stricter)
