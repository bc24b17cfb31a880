"""Any frame of one kind, as the language reads it. It mirrors `reference/frames.py`.

Each byte of each header is a variable. A load of the program's gets those same variables, once its
offset is proved to lie in that header. So both sides speak of `src` as one term.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from xdpp.compiler.prover import terms as t
from xdpp.compiler.prover.terms import CONTENT, FIRST_KEY, LAYOUT, Term
from xdpp.model import fields
from xdpp.model.conditions import Contains
from xdpp.model.fields import Field
from xdpp.model.names import TCP, UDP
from xdpp.model.packet import USUAL_REACH, Fragment, icmp_protocol
from xdpp.model.prefix import Family
from xdpp.reference import frames as wire

SIZE_BITS = 20
MOST_OPTIONS = 40  # bytes


@dataclass(frozen=True)
class Header:
    """Some bytes that lie at this offset in the frame, if it has them at all."""

    offset: Term
    data: list[Term]
    is_there: Term

    def number(self, start: int, size: int = 1) -> Term:
        return t.widened(t.joined(self.data[start : start + size][::-1]), max(64, 8 * size))


def some_bytes(count: int, inputs: int) -> list[Term]:
    return [t.variable("the frame", 8, inputs) for _ in range(count)]


def spelling(test: Contains) -> list[tuple[int, int]]:
    """The value and the mask of each byte."""
    masks = (0xDF if test.nocase and bytes([each]).isalpha() else 0xFF for each in test.text)
    return [(byte & mask, mask) for byte, mask in zip(test.text, masks, strict=True)]


def _is_among(value: Term, choices: tuple[int, ...]) -> Term:
    return t.any_of(*(t.equal(value, each) for each in choices))


def _chosen(test: Term, yes: Term | int, no: Term | int) -> Term:
    return t.choice(test, *(t.constant(e) if isinstance(e, int) else e for e in (yes, no)))


def _part(value: Term, low: int, width: int) -> Term:
    return t.widened(t.bits(value, low, width), 64)


class Link:
    """The Ethernet header and its tags."""

    def __init__(self) -> None:
        self.size = t.widened(t.variable("the frame", SIZE_BITS, LAYOUT), 64)
        self.macs = Header(t.constant(0), some_bytes(14, LAYOUT), t.TRUE)
        self.headers, self.ethertype, self.end = (
            [self.macs],
            self.macs.number(12, 2),
            t.constant(14),
        )
        for count in range(wire.MAX_VLAN_TAGS):
            is_tag = _is_among(self.ethertype, wire.VLAN_TYPES)
            self.headers.append(
                tag := Header(t.constant(14 + 4 * count), some_bytes(4, LAYOUT), is_tag)
            )
            self.ethertype = _chosen(is_tag, tag.number(2, 2), self.ethertype)
            self.end = _chosen(is_tag, 18 + 4 * count, self.end)
        is_third_tag = _is_among(self.ethertype, wire.VLAN_TYPES)
        self.is_whole = t.all_of(t.at_most(self.end, self.size), t.negation(is_third_tag))

    def carries(self, family: Family) -> Term:
        return t.all_of(self.is_whole, t.equal(self.ethertype, wire.ETHERTYPES[family]))


class IpPacket:
    """What follows the link's headers, taken as of one family."""

    def __init__(self, link: Link, family: Family) -> None:
        self.link, self.family = link, family
        self.keys = [
            t.variable(e, family.bits, FIRST_KEY << n) for n, e in enumerate(("src", "dst"))
        ]
        addresses = [
            t.bits(key, low, 8) for key in self.keys for low in range(family.bits - 8, -1, -8)
        ]
        data = some_bytes(12 if family is Family.IPV4 else 8, LAYOUT) + addresses
        self.ip = Header(link.end, data, t.TRUE)
        self.headers, self._needs = [self.ip], [t.equal(_part(self.ip.number(0), 4, 4), family)]
        start = self._ipv4() if family is Family.IPV4 else self._ipv6()
        self._transport(start)
        self.is_well_formed = t.all_of(*self._needs)
        self.texts: dict[Contains, Header] = {}  # that were asked about

    def _begin(self, proto: Term, written: Term, unsaid: int) -> None:
        is_offloaded = t.all_of(t.equal(written, 0), t.equal(proto, TCP))
        self.length = t.add(_chosen(is_offloaded, 65535, written), unsaid)
        claimed = t.add(self.link.end, self.length)
        self.end = _chosen(t.below(claimed, self.link.size), claimed, self.link.size)

    def _reaches(self, start: Term, size: Term | int) -> Term:
        return t.at_most(t.add(start, size), self.end)

    def _ipv4(self) -> Term:
        ip, self.proto = self.ip, self.ip.number(9)
        self._begin(self.proto, ip.number(2, 2), 0)
        size, position = (
            t.binary("shl", _part(ip.number(0), 0, 4), 2),
            _part(ip.number(6, 2), 0, 13),
        )
        overwrites = t.all_of(t.equal(self.proto, TCP), t.equal(position, 1))
        self._needs += [
            t.negation(t.below(size, 20)),
            self._reaches(ip.offset, size),
            t.negation(overwrites),
        ]
        first = _chosen(t.bits(ip.data[6], 5, 1), Fragment.FIRST, Fragment.WHOLE)
        self.fragment = _chosen(t.equal(position, 0), first, Fragment.LATER)
        self.ttl, self.dscp = ip.number(8), _part(ip.number(1), 2, 6)
        return t.add(ip.offset, size)

    def _ipv6(self) -> Term:
        ip, proto, fragment = self.ip, self.ip.number(6), t.constant(Fragment.WHOLE)
        self._begin(proto, ip.number(4, 2), 40)
        self._needs.append(self._reaches(ip.offset, 40))
        offset, goes_on = t.add(ip.offset, 40), _is_among(proto, wire.EXTENSION_HEADERS)
        for _ in range(wire.MAX_EXTENSION_HEADERS):
            self.headers.append(header := Header(offset, some_bytes(4, LAYOUT), goes_on))
            is_piece = t.all_of(goes_on, t.equal(proto, wire.FRAGMENT_HEADER))
            size = _chosen(is_piece, 8, t.add(t.binary("shl", header.number(1), 3), 8))
            self._needs.append(t.implies(goes_on, self._reaches(offset, size)))
            is_later = t.negation(t.equal(_part(header.number(2, 2), 3, 13), 0))
            first = _chosen(t.bits(header.data[3], 0, 1), Fragment.FIRST, fragment)
            fragment = _chosen(is_piece, _chosen(is_later, Fragment.LATER, first), fragment)
            offset, proto = (
                _chosen(goes_on, t.add(offset, size), offset),
                _chosen(goes_on, header.number(0), proto),
            )
            is_extension = _is_among(header.number(0), wire.EXTENSION_HEADERS)
            goes_on = t.all_of(goes_on, is_extension, t.negation(t.all_of(is_piece, is_later)))
        self._needs.append(t.negation(goes_on))
        self.proto, self.fragment = proto, fragment
        self.ttl, self.dscp = ip.number(7), _part(ip.number(0, 2), 6, 6)
        return offset

    def _transport(self, start: Term) -> None:
        self.has_header = t.negation(t.equal(self.fragment, Fragment.LATER))
        data = some_bytes(12, CONTENT) + some_bytes(1, LAYOUT) + some_bytes(7, CONTENT)
        is_tcp, with_ports = self.has((TCP,)), self.has((TCP, UDP))
        is_read = self.has((TCP, UDP, icmp_protocol(self.family)))
        self.transport = Header(start, data, is_read)
        size = _chosen(is_tcp, t.binary("shl", _part(self.transport.number(12), 4, 4), 2), 8)
        self._needs.append(t.implies(is_tcp, t.negation(t.below(size, 20))))
        self._needs.append(t.implies(is_read, self._reaches(start, size)))
        self.payload = Header(t.add(start, size), some_bytes(USUAL_REACH, CONTENT), with_ports)
        self.is_tcp, self.mss = is_tcp, self._find_mss(is_tcp)
        self.headers += [self.transport, self.payload, self.mss]

    def has(self, protocols: tuple[int, ...]) -> Term:
        """A header of one of these."""
        return t.all_of(self.has_header, _is_among(self.proto, protocols))

    def has_payload(self, size: Term | int) -> Term:
        return t.all_of(self.payload.is_there, self._reaches(self.payload.offset, size))

    def contains(self, test: Contains) -> Term:
        """The text may be anywhere in reach, or nowhere. searches.py has the search for it."""
        test = replace(test, nocase=test.nocase and test.text != test.text.upper())
        if test not in self.texts:
            start = t.widened(t.variable("the frame", test.within.bit_length(), CONTENT), 64)
            end = t.add(start, len(test.text))
            fits = t.all_of(t.at_most(end, test.within), self.has_payload(end))
            data = [
                t.binary("or", t.binary("and", t.variable("the frame", 8, CONTENT), ~mask), value)
                for value, mask in spelling(test)
            ]
            is_there = t.all_of(fits, t.variable("the frame", 1, CONTENT))
            self.texts[test] = Header(t.add(self.payload.offset, start), data, is_there)
        return self.texts[test].is_there

    def _find_mss(self, is_tcp: Term) -> Header:
        """It may be anywhere among the options, or nowhere. options.py has the search for it."""
        padding = t.widened(t.variable("the frame", 6, LAYOUT), 64)
        offset = t.add(t.add(self.transport.offset, 22), padding)
        fits = t.at_most(t.add(offset, 2), self.payload.offset)
        is_there = t.all_of(is_tcp, fits, t.variable("the frame", 1, LAYOUT))
        return Header(offset, some_bytes(2, CONTENT), is_there)

    def read(self, field: Field) -> tuple[Term, Term]:
        """Whether it has the field, and the value."""
        if field.family not in (None, self.family):
            return t.FALSE, t.constant(0, 128)
        if field.is_address:
            return t.TRUE, self.keys[field.attribute == "dst"]
        if field is fields.TCP_MSS:
            return self.mss.is_there, self.mss.number(0, 2)
        if field is fields.VLAN:
            return self.link.headers[1].is_there, _part(self.link.headers[1].number(0, 2), 0, 12)
        if not field.protocols:
            return t.TRUE, getattr(self, field.attribute)
        return self.has(field.protocols), dict(self._in_transport())[field.attribute]

    def _in_transport(self) -> Iterator[tuple[str, Term]]:
        places = {"sport": (0, 2), "dport": (2, 2), "tcp_flags": (13, 1), "tcp_window": (14, 2)}
        places |= {"icmp_type": (0, 1), "icmp_code": (1, 1)}
        yield from ((name, self.transport.number(*place)) for name, place in places.items())
        headers = t.binary("sub", self.payload.offset, self.ip.offset)
        yield "payload_length", t.binary("sub", self.length, headers)
