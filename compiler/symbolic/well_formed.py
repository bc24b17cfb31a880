"""Which packets can exist, written as conditions. It mirrors `reference/frames.py`."""

from collections.abc import Collection, Iterator
from functools import cache
from itertools import product

from xdpp.model.conditions import TRUE, WORDS, And, Condition, In, IsFamily, Not, Or
from xdpp.model.fields import FRAGMENT, LENGTH, PAYLOAD_LENGTH, PROTO, TCP_MSS, VLAN, Field
from xdpp.model.names import TCP, UDP
from xdpp.model.packet import (
    PAYLOAD_REACH,
    Fragment,
    Kind,
    header_length,
    icmp_protocol,
    max_length,
)
from xdpp.model.prefix import FAMILIES, Family
from xdpp.model.ranges import Ranges
from xdpp.reference.frames import EXTENSION_HEADERS

# Facts about a packet that no policy can name.
HAS_MSS = Field("has mss", "", 1, protocols=(TCP,))
HAS_TAG = Field("has tag", "", 1)
PAYLOAD_SIZE = Field("payload size", "", PAYLOAD_REACH, protocols=(TCP, UDP))


def one_of(field: Field, *values: int) -> In:
    return In(field, Ranges.of(*values))


def between(field: Field, first: int, last: int) -> In:
    return In(field, Ranges.span(first, last))


WITH_MSS, TAGGED = one_of(HAS_MSS, 1), one_of(HAS_TAG, 1)
_OPTIONAL = {TCP_MSS: WITH_MSS, VLAN: TAGGED}
# The parser steps over these headers. Short of its length, any other packet can exist.
UNSEEN = And((one_of(PROTO, *EXTENSION_HEADERS), WORDS["ipv6"], Not(WORDS["fragment later"])))


@cache
def presence(field: Field) -> Condition:
    """When a packet has the field."""
    terms: list[Condition] = [IsFamily(field.family)] if field.family else []
    if field.protocols:
        terms += [one_of(PROTO, *field.protocols), Not(WORDS["fragment later"])]
    return And((*terms, _OPTIONAL[field]) if field.optional else tuple(terms))


@cache
def payload_reaches(end: int) -> In:
    return between(PAYLOAD_SIZE, end, PAYLOAD_REACH)


def real_packets(payload_ends: Collection[int]) -> Condition:
    """A payload may be any amount shorter than `length` leaves room for, but never longer."""
    fitting = (Or((Not(payload_reaches(end)), _room_for(end))) for end in payload_ends)
    return And((_room_for(0), *fitting))


def claimed_payload(payload_ends: Collection[int]) -> Condition:
    """Nor is it longer than `payload.length`."""
    claims = ((end, between(PAYLOAD_LENGTH, end, PAYLOAD_LENGTH.maximum)) for end in payload_ends)
    return And(tuple(Or((Not(payload_reaches(end)), claim)) for end, claim in claims))


def kinds_with_ports() -> Iterator[tuple[Condition, Kind]]:
    for family, fragment in product(FAMILIES, (Fragment.WHOLE, Fragment.FIRST)):
        for shape, proto, has_mss in _transports(family, fragment):
            if proto:
                terms = IsFamily(family), one_of(FRAGMENT, fragment), shape, one_of(PROTO, proto)
                yield And(terms), (family, proto, fragment, has_mss)


@cache
def _room_for(payload: int) -> Condition:
    return Or(
        tuple(
            And((shape, between(LENGTH, headers + payload, max_length(family))))
            for family in FAMILIES
            for shape, headers in _shapes(family)
        )
    )


@cache
def _shapes(family: Family) -> list[tuple[Condition, int]]:
    """Each kind of packet, and the fewest bytes that its headers take."""
    return [
        (
            And((IsFamily(family), one_of(FRAGMENT, fragment), kind)),
            header_length(family, proto, fragment, has_mss),
        )
        for fragment in Fragment
        for kind, proto, has_mss in _transports(family, fragment)
    ]


def _transports(family: Family, fragment: Fragment) -> Iterator[tuple[Condition, int, bool]]:
    if fragment is Fragment.LATER:
        yield TRUE, 0, False
        return
    icmp, skipped = icmp_protocol(family), EXTENSION_HEADERS if family is Family.IPV6 else ()
    yield WITH_MSS, TCP, True
    yield And((one_of(PROTO, TCP), Not(WITH_MSS))), TCP, False
    yield one_of(PROTO, UDP, icmp), UDP, False
    yield Not(one_of(PROTO, TCP, UDP, icmp, *skipped)), 0, False
