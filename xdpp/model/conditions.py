"""Conditions on a packet: a few kinds of test, joined by `and`, `or` and `not`."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Final

from xdpp.model import fields
from xdpp.model.addresses import AddressSet
from xdpp.model.fields import Field
from xdpp.model.names import ACK, FIN, ICMP, ICMP6, ICMP6_ERRORS, ICMP_ERRORS, RST, SYN, TCP, UDP
from xdpp.model.packet import Fragment
from xdpp.model.prefix import FAMILIES, Family
from xdpp.model.ranges import Ranges


@dataclass(frozen=True)
class In:
    """The packet has the field, and its value is one of these."""

    field: Field
    values: Ranges
    # For printing: the named set that holds just these values, or just the others.
    set_name: str | None = dataclasses.field(default=None, compare=False)
    outside_of: str | None = dataclasses.field(default=None, compare=False)
    # Set if they come from a list file. The code for it should then not depend on them.
    is_list: bool | None = dataclasses.field(default=None, compare=False)


@dataclass(frozen=True)
class IsFamily:
    family: Family


@dataclass(frozen=True)
class Payload:
    """The payload has all these bytes, and they equal `value` under `mask`."""

    offset: int
    value: bytes  # already masked
    mask: bytes

    @property
    def end(self) -> int:
        return self.offset + len(self.value)

    def is_in(self, payload: bytes) -> bool:
        return bytes(map(operator.and_, payload[self.offset : self.end], self.mask)) == self.value


@dataclass(frozen=True)
class Contains:
    """These bytes lie somewhere in the first `within` of the payload."""

    text: bytes  # in lower case, if `nocase`
    nocase: bool
    within: int

    def is_in(self, payload: bytes) -> bool:
        seen = payload[: self.within]
        return self.text in (seen.lower() if self.nocase else seen)


@dataclass(frozen=True)
class SameAddress:
    """`src == dst`"""


@dataclass(frozen=True)
class SamePort:
    """`sport == dport`"""


@dataclass(frozen=True)
class InDynamic:
    address: str  # "src" or "dst"
    set_name: str


@dataclass(frozen=True)
class Established:
    pass


@dataclass(frozen=True)
class Reply:
    """The packet belongs to an exchange that began on this side of the interface."""


@dataclass(frozen=True)
class Not:
    term: Condition


@dataclass(frozen=True)
class And:
    terms: tuple[Condition, ...]


@dataclass(frozen=True)
class Or:
    terms: tuple[Condition, ...]


@dataclass(frozen=True)
class Shared:
    """Means just what `term` means. A back end works it out at most once for a packet."""

    term: Condition


Test = In | IsFamily | Payload | Contains | SameAddress | SamePort | InDynamic | Established | Reply
Condition = Test | Not | And | Or | Shared

_JUNCTIONS: Final = (And, Or)
_WRAPPERS: Final = (Not, Shared)
_COMPOUNDS: Final = (And, Or, Not, Shared)

TRUE = And(())
FALSE = Or(())
WITH_PORTS = In(fields.DPORT, fields.DPORT.domain)
OTHER_PORT = And((WITH_PORTS, Not(SamePort())))
REPLYING = (  # the kinds of packet that can be a reply: TCP and UDP, an echo's, and the errors
    WITH_PORTS,
    In(fields.ICMP_TYPE, Ranges.of(0, *ICMP_ERRORS)),
    In(fields.ICMP6_TYPE, Ranges.of(*ICMP6_ERRORS, 129)),
)
CAN_REPLY = Or(REPLYING)


def all_of(terms: Iterable[Condition]) -> Condition:
    joined = tuple(terms)
    return joined[0] if len(joined) == 1 else And(joined)


def any_of(terms: Iterable[Condition]) -> Condition:
    joined = tuple(terms)
    return joined[0] if len(joined) == 1 else Or(joined)


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    return condition.terms if isinstance(condition, And) else (condition,)


def children(condition: Condition) -> tuple[Condition, ...]:
    if isinstance(condition, _JUNCTIONS):
        return condition.terms
    return (condition.term,) if isinstance(condition, _WRAPPERS) else ()


def map_children(condition: Condition, change: Callable[[Condition], Condition]) -> Condition:
    """The very same object if no child changes, so that no rule is rebuilt for nothing."""
    if isinstance(condition, _JUNCTIONS):
        terms = tuple(map(change, condition.terms))
        return condition if _are_same(terms, condition.terms) else type(condition)(terms)
    if isinstance(condition, _WRAPPERS) and (term := change(condition.term)) is not condition.term:
        return type(condition)(term)
    return condition


def with_terms(junction: And | Or, terms: Sequence[Condition]) -> Condition:
    """As `all_of` or `any_of`, but the very same object if nothing changes."""
    if len(terms) == 1:
        return terms[0]
    return junction if _are_same(terms, junction.terms) else type(junction)(tuple(terms))


def _are_same(terms: Sequence[Condition], others: Sequence[Condition]) -> bool:
    """By identity, since `==` overlooks the names of sets."""
    return len(terms) == len(others) and all(map(operator.is_, terms, others))


def walk(condition: Condition) -> Iterator[Condition]:
    """The condition and everything inside it."""
    pending = [condition]
    while pending:
        current = pending.pop()
        yield current
        if isinstance(current, _COMPOUNDS):
            pending += reversed(children(current))


def truth(condition: Condition, judge: Callable[[Test], int]) -> int:
    """Kleene's logic: 0 is false, 1 is true, and more is unknown, of which the most is kept."""
    if not isinstance(condition, _COMPOUNDS):
        return judge(condition)
    decisive, results = isinstance(condition, Or), {truth(c, judge) for c in children(condition)}
    holds = decisive if decisive in results else max(results, default=not decisive)
    return not holds if isinstance(condition, Not) and holds <= 1 else holds


def is_about_flow(test: Condition) -> bool:
    """Whether it tests what all the packets of a connection share."""
    if isinstance(test, In):
        return test.field.attribute in ("src", "dst", "proto", "sport", "dport")
    return isinstance(test, IsFamily | SameAddress | SamePort)


def address_in(
    address: str, members: AddressSet, set_name: str | None = None, *, is_list: bool = False
) -> Condition:
    by_family = fields.ADDRESS_FIELDS[address]
    return any_of(
        In(by_family[f], members[f], set_name, is_list=is_list or None)
        for f in FAMILIES
        if members[f]
    )


@cache
def flag_values(mask: int, wanted: int) -> Ranges:
    """Every TCP flags byte whose bits under `mask` are `wanted`."""
    return Ranges.of(*(flags for flags in range(256) if flags & mask == wanted))


def flag_patterns(values: Ranges) -> list[tuple[int, int]]:
    """A short list of (mask, wanted) pairs that together match just these flags bytes."""
    members = {flags for first, last in values.spans() for flags in range(first, last + 1)}
    uncovered, patterns = set(members), []
    while uncovered:
        wanted, mask, covered = min(uncovered), 0xFF, {min(uncovered)}
        for bit in (1 << index for index in range(8)):
            widened = {flags ^ bit for flags in covered}
            if widened <= members:
                covered |= widened
                mask &= ~bit
        patterns.append((mask, wanted & mask))
        uncovered -= covered
    return patterns


# The conditions that are a fixed word or two.
WORDS: dict[str, Condition] = {
    "ipv4": IsFamily(Family.IPV4),
    "ipv6": IsFamily(Family.IPV6),
    "tcp": In(fields.PROTO, Ranges.of(TCP)),
    "udp": In(fields.PROTO, Ranges.of(UDP)),
    "icmp": And((IsFamily(Family.IPV4), In(fields.PROTO, Ranges.of(ICMP)))),
    "icmp6": And((IsFamily(Family.IPV6), In(fields.PROTO, Ranges.of(ICMP6)))),
    "fragment": In(fields.FRAGMENT, Ranges.of(Fragment.FIRST, Fragment.LATER)),
    "fragment first": In(fields.FRAGMENT, Ranges.of(Fragment.FIRST)),
    "fragment later": In(fields.FRAGMENT, Ranges.of(Fragment.LATER)),
    "syn": In(fields.TCP_FLAGS, flag_values(SYN | ACK | RST | FIN, SYN)),
    "established": Established(),
    "reply": Reply(),
}
