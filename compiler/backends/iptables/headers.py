"""Finds a packet's headers as the language does.

The variants and kernels of iptables disagree about later fragments, about IPv6 AH and about
headers that are cut short. So a prologue drops what is malformed, and sends the first two kinds,
the *bare* packets, through a copy of the rules that never looks for a transport header.
"""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from xdpp.compiler.backends.iptables.bytecode import FRAGMENT_BITS, OFFSET_BITS, Place, in_ip_header
from xdpp.compiler.backends.iptables.chains import comment, words
from xdpp.compiler.backends.iptables.formulas import (
    ALWAYS,
    AllOf,
    Apart,
    Formula,
    alternatives,
    both,
    either,
    line,
)
from xdpp.model.fields import PROTO, Bits
from xdpp.model.names import TCP, UDP
from xdpp.model.packet import icmp_protocol
from xdpp.model.policy import MALFORMED
from xdpp.model.prefix import Family
from xdpp.model.ranges import Ranges
from xdpp.reference.frames import EXTENSION_HEADERS, MAX_EXTENSION_HEADERS

EXTENSIONS, AH = Ranges.of(*EXTENSION_HEADERS), Ranges.of(51)

_PLACES = [Place(Family.IPV6, depth) for depth in range(MAX_EXTENSION_HEADERS + 1)]
_JUMBO_OPTION = 194
_DROP = f"{comment(MALFORMED)} -j DROP"


@cache
def prologue(family: Family, rules: str, bare_rules: str) -> tuple[str, ...]:
    """Lines that go to one of the two chains, or drop."""
    lines = []
    if family is Family.IPV4:
        lines += ["# A TCP fragment that overwrites the flags, and then other later fragments."]
        overwrites = in_ip_header(Bits(6, 2, 0x1FFF), Ranges.of(1))
        lines += [f"-p tcp -f {overwrites} {_DROP}", f"-f -g {bare_rules}"]
    else:
        lines += ["# Hop-by-hop options in a packet of no length, unless BIG TCP merged it."]
        zero, not_jumbo = Ranges.of(0), Ranges.span(0, 255) - Ranges.of(_JUMBO_OPTION)
        tests = (Bits(4, 2), zero), (Bits(6), zero), (Bits(42), not_jumbo)
        is_empty = both(*(in_ip_header(*each) for each in tests))
        lines += [f"{is_empty} {_DROP}"]
    for place in _PLACES if family is Family.IPV6 else [Place(family)]:
        lines.append(f"# Is what follows the IP header and {place.depth} more whole?")
        for formula, target in _sorting(place, f"-g {rules}", f"-g {bare_rules}"):
            lines += [words(each, target) for each in alternatives(formula)]
    return (*lines, _DROP)


@cache
def is_bare(family: Family) -> Formula:
    if family is Family.IPV4:
        return line("", "-f")
    return either([is_ipv6_fragment(OFFSET_BITS), _anywhere(lambda place: place.has_type(AH))])


@cache
def is_ipv6_fragment(bits: int = FRAGMENT_BITS) -> Formula:
    return _anywhere(lambda place: place.is_fragment(bits), _PLACES[:-1])


@lru_cache(maxsize=1024)
def has_ipv6_protocol(values: Ranges) -> Formula:
    """For bare packets, which `-p` would misread or drop."""

    def in_later_fragment(place: Place) -> Formula:
        return both(place.is_fragment(OFFSET_BITS), _PLACES[place.depth + 1].has_type(values))

    with_ah = _anywhere(lambda place: place.has_type(values & AH))
    return either([_anywhere(in_later_fragment, _PLACES[:-1]), with_ah])


def at_transport(family: Family, proto: int, test: Callable[[Place], Formula]) -> Formula:
    """The packet has this protocol, and its header meets the test."""
    first = Place(family)
    plain = both(_has_type(first, proto), test(first))
    if family is Family.IPV4:
        return plain
    deeper = either(both(test(place), _starts_at(place, proto)) for place in _PLACES[1:])
    return either([plain, AllOf((first.leads_on(), deeper))])


def _sorting(place: Place, to_rules: str, to_bare: str) -> Iterator[tuple[Formula, str]]:
    short = Ranges.of(UDP, icmp_protocol(place.family))
    yield both(_has_type(place, TCP), place.is_whole_tcp()), to_rules
    yield both(place.has_type(short), place.has_room(8)), to_rules
    yield place.has_type(short | Ranges.of(TCP)), _DROP
    if place.family is Family.IPV4:
        yield ALWAYS, to_rules
        return
    yield both(place.has_type(AH), place.has_room(0)), to_bare
    yield both(place.has_type(PROTO.domain - EXTENSIONS), place.has_room(0)), to_rules
    if place.depth < MAX_EXTENSION_HEADERS:
        yield both(place.is_fragment(OFFSET_BITS), place.has_room(8)), to_bare


def _anywhere(test: Callable[[Place], Formula], places: list[Place] = _PLACES) -> Formula:
    """Some header of an IPv6 packet meets the test."""
    deeper = either(both(test(place), _is_reached(place)) for place in places[1:])
    return either([test(places[0]), both(places[0].leads_on(), deeper)])


@cache
def _has_type(place: Place, proto: int) -> Formula:
    return place.has_type(Ranges.of(proto))


@cache
def _is_reached(place: Place) -> Formula:
    return Apart((_all_lead_on(place),))


@cache
def _starts_at(place: Place, proto: int) -> Formula:
    return Apart((both(_has_type(place, proto), _all_lead_on(place)),))


def _all_lead_on(place: Place) -> Formula:
    return both(*(before.leads_on() for before in _PLACES[: place.depth]))
