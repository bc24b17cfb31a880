"""Turns a condition into a formula of iptables matches, for one family and one kind of packet."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import assert_never

from xdpp.compiler.backends.iptables import headers
from xdpp.compiler.backends.iptables.bytecode import (
    OFFSET_BITS,
    Place,
    has_same_address,
    in_ip_header,
)
from xdpp.compiler.backends.iptables.formulas import (
    ALWAYS,
    NEVER,
    Apart,
    Formula,
    alternatives,
    both,
    either,
    line,
    negate,
)
from xdpp.compiler.backends.iptables.searches import search
from xdpp.compiler.backends.iptables.sets import Sets
from xdpp.compiler.backends.iptables.sockets import Sockets
from xdpp.model import conditions as c, fields, names
from xdpp.model.fields import Bits, Field
from xdpp.model.names import ICMP, ICMP6, TCP, UDP
from xdpp.model.packet import Fragment
from xdpp.model.prefix import AddressRange, Family
from xdpp.model.ranges import Ranges

_PROTOCOL_NAMES = {TCP: "tcp", UDP: "udp", ICMP: "icmp", ICMP6: "ipv6-icmp"}
_WITH_HEADERS = frozenset(_PROTOCOL_NAMES)
_NAMED_BY_P = fields.PROTO.domain - headers.EXTENSIONS - headers.AH
_NOT_TCP = fields.PROTO.domain - Ranges.of(TCP)
_PIECES = (Fragment.FIRST, Fragment.LATER)
_MULTIPORT_SLOTS, _MOST_ADDRESS_LINES = 15, 3
_MORE_FRAGMENTS = Bits(6, 1, 0x20)


@dataclass(frozen=True)
class Matcher:
    family: Family
    is_bare: bool  # see headers.py
    sets: Sets
    protocols: frozenset[int] = _WITH_HEADERS  # those that the terms around leave possible

    def formula(self, condition: c.Condition) -> Formula:
        match condition:
            case c.In():
                return self._in(condition.field, condition.values, condition.set_name)
            case c.And(terms) if self.is_bare and any(map(_needs_header, terms)):
                return NEVER
            case c.And(terms):
                return both(*map(self._narrowed(terms).formula, terms))
            case c.Or(terms):
                return either(map(self.formula, terms))
            case c.Not(term):
                return negate(self.formula(term))
            case c.Shared(term):
                return self.formula(term)
            case c.IsFamily(family):
                return ALWAYS if family is self.family else NEVER
            case c.InDynamic(address, set_name):
                union = self.sets.dynamic[set_name].of(self.family).union
                return line("set", f"--match-set {union} {address}")
            case c.Payload():
                return self._for_each((TCP, UDP), partial(_has_payload, self.family, condition))
            case c.Contains():
                return self._for_each((TCP, UDP), partial(self._search, condition))
            case c.SameAddress():
                return has_same_address(self.family)
            case c.SamePort():
                return self._for_each((TCP, UDP), partial(_has_same_port, self.family))
            case c.Established():
                return self._for_each((TCP, UDP), Sockets(self.family, self.sets).is_established)
            case c.Reply():
                raise AssertionError("a rule with `reply` is unable")
        assert_never(condition)

    def _narrowed(self, terms: tuple[c.Condition, ...]) -> "Matcher":
        possible = self.protocols
        for term in terms:
            if isinstance(term, c.In) and term.field is fields.PROTO:
                possible = frozenset(each for each in possible if each in term.values)
            elif isinstance(term, c.In) and len(term.field.protocols) == 1:
                possible &= frozenset(term.field.protocols)
        return Matcher(self.family, self.is_bare, self.sets, possible)

    def _for_each(self, protocols: tuple[int, ...], test: Callable[[int], Formula]) -> Formula:
        if self.is_bare:
            return NEVER
        return either(test(proto) for proto in protocols if proto in self.protocols)

    def _search(self, test: c.Contains, proto: int) -> Formula:
        return both(_is_protocol(proto), Apart((search(self.family, test, proto),)))

    def _in(self, field: Field, values: Ranges, set_name: str | None) -> Formula:
        if not values or field.family not in (None, self.family):
            return NEVER
        if field.protocols:
            return self._for_each(field.protocols, partial(self._in_header, field, values))
        if values == field.domain:
            return ALWAYS
        if field.is_address:
            return self._address(field.attribute, values, set_name)
        if field is fields.PROTO:
            return self._protocol(values)
        if field is fields.FRAGMENT:
            return self._fragment(values)
        return self._length(values) if field is fields.LENGTH else self._in_ip_header(field, values)

    def _in_header(self, field: Field, values: Ranges, proto: int) -> Formula:
        if values == field.domain and not field.optional:
            return _is_protocol(proto)
        if field is fields.PAYLOAD_LENGTH:
            has_length = partial(Place.has_payload_length, lengths=values, is_tcp=proto == TCP)
            return headers.at_transport(self.family, proto, has_length)
        if field.at and self.family is Family.IPV6:
            bits = field.at[-1]
            return headers.at_transport(self.family, proto, lambda at: at.has_bits(bits, values))
        if field is fields.ICMP6_TYPE:
            return both(_is_protocol(proto), _one_by_one(values, field.domain, _is_icmp6_type))
        if field is fields.TCP_FLAGS:
            test = either(_has_flags(*pattern) for pattern in c.flag_patterns(values))
        elif field is fields.TCP_MSS:
            spans = (f"--mss {_span(*each)}" for each in values.spans())
            test = either(line("tcpmss", each, can_negate=False) for each in spans)
        elif field in (fields.SPORT, fields.DPORT):
            test = either(_ports(field.name, values, proto))
        else:
            test = Place(self.family).has_bits(field.at[0], values)
        # A match of the transport header loads only on a line that names the protocol.
        return _on_each_line(_is_protocol(proto), test)

    def _address(self, side: str, values: Ranges, set_name: str | None) -> Formula:
        if values.span_count > (1 if set_name else _MOST_ADDRESS_LINES):
            name = self.sets.static(self.family, values, set_name)
            return line("set", f"--match-set {name} {side}")
        return either(self._address_range(side, *each) for each in values.spans())

    def _address_range(self, side: str, first: int, last: int) -> Formula:
        prefix = next(AddressRange(self.family, first, last).prefixes())
        if prefix.range.last == last:
            return line("", f"-{side[0]} {prefix}")
        ends = "-".join(map(self.family.format, (first, last)))
        return line("iprange", f"--{side}-range {ends}")

    def _protocol(self, values: Ranges) -> Formula:
        if self.family is Family.IPV4:
            is_one = values.size == 1 and values.first != 0  # `-p 0` means any
            return _is_protocol(values.first) if is_one else Place(self.family).has_type(values)
        if self.is_bare:
            return headers.has_ipv6_protocol(values)
        return _is_named_protocol(values)

    def _fragment(self, values: Ranges) -> Formula:
        """A later fragment is always bare, so the other packets need no test for one."""
        is_piece: Formula
        is_later: Formula
        if self.family is Family.IPV4:
            if self.is_bare:
                return ALWAYS if Fragment.LATER in values else NEVER
            is_piece, is_later = in_ip_header(_MORE_FRAGMENTS, Ranges.of(1)), NEVER
        else:
            is_piece = headers.is_ipv6_fragment()
            is_later = headers.is_ipv6_fragment(OFFSET_BITS) if self.is_bare else NEVER
        # Find the kinds of piece that answer otherwise than a whole packet.
        first, later = ((each in values) != (Fragment.WHOLE in values) for each in _PIECES)
        if first:
            test = is_piece if later else both(is_piece, negate(is_later))
        else:
            test = is_later if later else NEVER
        return negate(test) if Fragment.WHOLE in values else test

    def _length(self, values: Ranges) -> Formula:
        """Zero in the header of a TCP packet marks an offloaded segment, and is read as 65535."""
        header = 0 if self.family is Family.IPV4 else 40
        spans = ((max(first - header, 0), last - header) for first, last in values.spans())
        written = Ranges.from_spans(each for each in spans if each[1] >= 0) & Ranges.span(0, 65535)
        if (0 in written) == (65535 in written):
            return self._in_ip_header(fields.LENGTH, written)
        is_zero = self._in_ip_header(fields.LENGTH, Ranges.of(0))
        is_tcp = Place(self.family).has_type(Ranges.of(TCP))
        zero = both(is_zero, is_tcp if 65535 in written else Place(self.family).has_type(_NOT_TCP))
        return either([self._in_ip_header(fields.LENGTH, written - Ranges.of(0)), zero])

    def _in_ip_header(self, field: Field, values: Ranges) -> Formula:
        return in_ip_header(field.at[0 if self.family is Family.IPV4 else -1], values)


def _needs_header(term: c.Condition) -> bool:
    return isinstance(term, c.In) and bool(term.field.protocols)


@cache
def _is_protocol(proto: int) -> Formula:
    return line("", f"-p {_PROTOCOL_NAMES.get(proto, proto)}")


def _is_named_protocol(values: Ranges) -> Formula:
    if values.size == 1 and values.first in _WITH_HEADERS:
        return _is_protocol(values.first)
    return _one_by_one(values & _NAMED_BY_P, _NAMED_BY_P, _is_protocol)


def _is_icmp6_type(value: int) -> Formula:
    return both(_is_protocol(ICMP6), line("icmp6", f"--icmpv6-type {value}"))


@lru_cache(maxsize=1024)
def _has_payload(family: Family, test: c.Payload, proto: int) -> Formula:
    return headers.at_transport(family, proto, lambda at: at.has_payload(test, proto == TCP))


@cache
def _has_same_port(family: Family, proto: int) -> Formula:
    return headers.at_transport(family, proto, Place.has_same_port)


def _has_flags(mask: int, wanted: int) -> Formula:
    def listed(bits: int) -> str:
        return names.flag_names(bits & names.CLASSIC_FLAGS).upper().replace("|", ",")

    classic = line("tcp", f"--tcp-flags {listed(mask)} {listed(wanted)}")
    congestion = (
        line("ecn", "! " * (not wanted & bit) + f"--ecn-tcp-{name}")
        for name, bit in names.TCP_FLAGS.items()
        if bit & mask & ~names.CLASSIC_FLAGS
    )
    return both(classic if mask & names.CLASSIC_FLAGS else ALWAYS, *congestion)


def _ports(side: str, values: Ranges, proto: int) -> Iterator[Formula]:
    groups: list[list[str]] = [[]]
    for span in (_span(*each) for each in values.spans()):
        if (
            groups[-1]
            and sum(1 + each.count(":") for each in (*groups[-1], span)) > _MULTIPORT_SLOTS
        ):
            groups.append([])
        groups[-1].append(span)
    for group in groups:
        if len(group) == 1:
            yield line(_PROTOCOL_NAMES[proto], f"--{side} {group[0]}")
        else:
            yield line("multiport", f"--{side}s {','.join(group)}")


def _one_by_one(values: Ranges, domain: Ranges, test: Callable[[int], Formula]) -> Formula:
    """For a match that takes no range: each of the values, or none of the others."""
    is_most = 2 * values.size > domain.size
    spans = (domain - values if is_most else values).spans()
    listed = either(test(value) for first, last in spans for value in range(first, last + 1))
    return negate(listed) if is_most else listed


def _on_each_line(common: Formula, choice: Formula) -> Formula:
    return either(both(common, each) for each in alternatives(choice))


def _span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}:{last}"
