"""Conditions as iptables means them, before they are cut down to what XDP can test."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from xdpp.common.diagnostics import Span
from xdpp.model import conditions as c
from xdpp.model.conditions import FALSE, TRUE, Condition
from xdpp.model.fields import Field
from xdpp.model.policy import RateMeter
from xdpp.model.ranges import Ranges

BEHIND = "keep the old firewall behind the policy"
_KINDS_OF_PACKET = ("icmp_type", "icmp_code", "fragment")


class Difference(NamedTuple):
    """Why a rule is not carried over exactly."""

    span: Span
    cause: str
    hint: str = BEHIND
    is_note: bool = False  # the rule still counts as exact
    says_effect: bool = (
        False  # or else the policy passes more, by the rule's being wider or narrower
    )


@dataclass(frozen=True, kw_only=True)
class Unseen(c.In):
    """A test of what XDP cannot see. It holds where `surely` does, and only where `maybe` does."""

    why: Difference = field(compare=False)
    surely: Condition = field(default=FALSE, compare=False)
    maybe: Condition = field(default=TRUE, compare=False)
    varies: bool = field(default=False, compare=False)  # between the packets of a flow


@dataclass(frozen=True, kw_only=True)
class Over(Unseen):
    """A meter is over. It is unseen only where it cannot become the meter of a rule."""

    meter: RateMeter = field(compare=False)
    bucket: object = field(compare=False)  # equal for matches that share their tokens
    differences: tuple[Difference, ...] = field(default=(), compare=False)


@dataclass(frozen=True, kw_only=True)
class Listed(c.In):
    """Addresses that become a declared set. With no name, it takes its rule's."""

    items: tuple[tuple[str, str], ...] = field(compare=False)  # each with its comment


@dataclass(frozen=True, kw_only=True)
class Named(c.Shared):
    """Becomes a `let`."""

    name: str
    comment: str


def hidden_field(name: str, size: int = 2) -> Field:
    """Something about a packet that only the kernel knows. Each call makes another."""
    return Field(name, "", size - 1)


def unseen(why: Difference, surely: Condition = FALSE, maybe: Condition = TRUE) -> Unseen:
    varies = (surely, maybe) != (FALSE, TRUE)
    subject = hidden_field(why.cause)
    return Unseen(subject, Ranges.of(1), why=why, surely=surely, maybe=maybe, varies=varies)


def within(subject: Field, values: Ranges) -> Condition:
    return c.In(subject, values) if values else FALSE


def both(*terms: Condition) -> Condition:
    flat = dict.fromkeys(each for term in terms for each in c.conjuncts(term))
    return FALSE if FALSE in flat else c.all_of(flat)


def either(*terms: Condition) -> Condition:
    parts = (term.terms if isinstance(term, c.Or) else (term,) for term in terms)
    flat = dict.fromkeys(each for part in parts for each in part)
    return TRUE if TRUE in flat else c.any_of(flat)


def negated(term: Condition, really: bool = True) -> Condition:
    if not really:
        return term
    if term in (TRUE, FALSE):
        return FALSE if term == TRUE else TRUE
    return term.term if isinstance(term, c.Not) else c.Not(term)


def replaced(
    condition: Condition, change: Callable[[Condition, bool], Condition], sign: bool = True
) -> Condition:
    """`change` gets each test or `let`, and `sign` as flipped by every `not` above it."""
    if isinstance(condition, c.Not):
        return negated(replaced(condition.term, change, not sign))
    if isinstance(condition, c.And | c.Or):
        join = both if isinstance(condition, c.And) else either
        return join(*(replaced(term, change, sign) for term in condition.terms))
    return change(condition, sign)


def assuming(condition: Condition, test: Condition, value: Condition) -> Condition:
    return replaced(condition, lambda each, _: value if each == test else each)


def unseen_in(condition: Condition) -> Iterator[Unseen]:
    return (each for each in c.walk(condition) if isinstance(each, Unseen))


def sets_in(condition: Condition) -> set[str]:
    """The dynamic ones."""
    return {each.set_name for each in c.walk(condition) if isinstance(each, c.InDynamic)}


def varies(test: Condition) -> bool:
    """Whether it may hold for some packets of a flow and not for others."""
    if isinstance(test, Unseen):
        return test.varies
    if isinstance(test, c.In):
        return not c.is_about_flow(test) and test.field.attribute not in _KINDS_OF_PACKET
    return isinstance(test, c.Payload | c.Contains | c.InDynamic)


def are_apart(one: Condition, other: Condition) -> bool:
    """Whether they plainly want different values of some field."""
    ours, theirs = ([e for e in c.conjuncts(each) if type(e) is c.In] for each in (one, other))
    return any(a.field is b.field and not a.values & b.values for a in ours for b in theirs)
