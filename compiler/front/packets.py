"""Checks the packets of test blocks and of `xdpp explain`."""

from dataclasses import replace

from xdpp.common.diagnostics import Code, PolicyError, Reporter, Span, error
from xdpp.common.wording import did_you_mean
from xdpp.compiler.front import syntax
from xdpp.compiler.front.syntax import Word
from xdpp.compiler.front.values import addresses_of, data_of, flags_of, number_of, value_of
from xdpp.model import fields, names
from xdpp.model.names import TCP, UDP
from xdpp.model.packet import (
    PAYLOAD_REACH,
    Fragment,
    Packet,
    icmp_protocol,
    max_length,
    option_lengths,
)
from xdpp.model.prefix import Family
from xdpp.reference.frames import EXTENSION_HEADERS
from xdpp.reference.interpreter import can_reply

WITH_VALUE = (
    *("mss", "type", "code", *fields.DETAIL_FIELDS),
    *("vlan", "options", "length", "cut", "fragment"),
)
FACTS = ("established", "reply")  # that no frame shows
_ICMP_TYPE = {Family.IPV4: fields.ICMP_TYPE, Family.IPV6: fields.ICMP6_TYPE}

_Details = dict[str, Word]


def check_packet(written: syntax.Packet) -> Packet:
    source = addresses_of(written.source.address, Reporter())
    destination = addresses_of(written.destination.address, Reporter())
    family, proto = source.family, value_of(written.protocol, fields.PROTO)
    if destination.family is not family:
        hint = "write two IPv4 addresses, or two IPv6 addresses"
        raise _bad(written.span, "this packet mixes address families", hint)
    details, payload = _sort_details(written)
    fragment = _fragment(details.pop("fragment", None))
    if family is Family.IPV6 and proto in EXTENSION_HEADERS and fragment is not Fragment.LATER:
        hint = "name the protocol that follows it"
        raise _bad(written.protocol.span, f"{proto} is an IPv6 extension header", hint)
    packet = Packet(family, source.first, destination.first, proto, 0, fragment=fragment)
    for name, field in fields.DETAIL_FIELDS.items():
        if name in details and field.is_in(packet):
            packet = packet.having(field.attribute, value_of(details.pop(name), field))
    if word := details.pop("vlan", None):
        packet = replace(packet, vlan=value_of(word, fields.VLAN))
    packet = _with_body(_with_transport(packet, written, details), payload, written, details)
    if details.pop("reply", None):  # as with `established`, not every packet of a flow can show it
        packet = replace(packet, reply=can_reply(packet))
    for name, word in details.items():
        hint = "remove it; a later fragment has no TCP, UDP or ICMP header"
        hint = hint if fragment is Fragment.LATER else "remove it, or change the protocol"
        raise _bad(word.span, f"this packet cannot have `{name}`", hint)
    return packet


def _sort_details(written: syntax.Packet) -> tuple[_Details, bytes]:
    details: _Details = {}
    payload = b""
    remaining = iter(written.details)
    for each in remaining:
        if isinstance(each, syntax.Data):
            name, word, payload = "payload", each.string, data_of(each)
        elif each.keyword in WITH_VALUE:
            value = next(remaining, None)
            if not isinstance(value, Word):
                example = "first" if each.keyword == "fragment" else "N"
                raise _bad(each.span, "a value is missing", f"write `{each.keyword} {example}`")
            name, word = each.keyword, value
        elif each.keyword in FACTS:
            name, word = each.keyword, each
        elif "|" in each.text or each.keyword in (*names.TCP_FLAGS, "none"):
            name, word = "flags", each
        else:
            choices = [*WITH_VALUE, *names.TCP_FLAGS, *FACTS, "payload", "times"]
            hint = did_you_mean(each.text, choices, "write one of " + ", ".join(choices))
            raise _bad(each.span, f"`{each.text}` says nothing about a packet", hint)
        if name in details:
            hint = "join flags with `|`: `syn|ack`" if name == "flags" else "keep one"
            raise _bad(word.span, f"this packet has `{name}` twice", hint)
        details[name] = word
    details.pop("payload", None)
    return details, payload


def _fragment(word: Word | None) -> Fragment:
    if word is None:
        return Fragment.WHOLE
    if word.keyword not in ("first", "later"):
        hint = "write `fragment first` or `fragment later`"
        raise _bad(word.span, f"`{word.text}` is no kind of fragment", hint)
    return Fragment[word.keyword.upper()]


def _with_transport(packet: Packet, written: syntax.Packet, details: _Details) -> Packet:
    ends = written.source, written.destination
    ports = [value_of(end.port, fields.DPORT) for end in ends if end.port]
    if ports and packet.proto not in (TCP, UDP):
        raise _bad(written.span, "only TCP and UDP have ports", "remove the ports")
    if packet.fragment is Fragment.LATER:
        details.pop("established", None)  # its flow may be, but the fragment cannot show it
        return packet
    if packet.proto == icmp_protocol(packet.family):
        types = _ICMP_TYPE[packet.family]
        usual = types.value_names["echo-reply" if "reply" in details else "echo-request"]
        icmp_type = _take(details, "type", types, usual)
        icmp_code = _take(details, "code", fields.ICMP_CODE, 0)
        packet = replace(packet, icmp_type=icmp_type, icmp_code=icmp_code)
    established = details.pop("established", None) is not None
    if packet.proto not in (TCP, UDP):
        return packet
    if len(ports) < 2:
        hint = "write ADDRESS:PORT, with IPv6 in brackets: [2001:db8::1]:443"
        raise _bad(written.span, "a TCP or UDP packet needs both ports", hint)
    packet = replace(packet, sport=ports[0], dport=ports[1], established=established)
    if packet.proto == UDP:
        return packet
    flags, mss = details.pop("flags", None), details.pop("mss", None)
    parts = tuple(Word(text, flags.span) for text in flags.text.split("|")) if flags else ()
    return replace(
        packet,
        tcp_flags=flags_of(parts) if flags else names.ACK,
        tcp_mss=value_of(mss, fields.TCP_MSS) if mss else None,
    )


def _with_body(packet: Packet, payload: bytes, written: syntax.Packet, details: _Details) -> Packet:
    if packet.dport is not None and (word := details.pop("options", None)):
        sizes = option_lengths(*packet.kind)
        packet = replace(packet, options=number_of(word, "`options` here", 0, sizes[-1]))
        if packet.options not in sizes:
            hint = f"write a multiple of {sizes.step}"
            raise _bad(word.span, f"no such packet has {packet.options} bytes of options", hint)
    length, most = packet.headers + len(payload), max_length(packet.family)
    if length > most:
        raise _bad(written.span, "the payload is too long", f"a packet has at most {most} bytes")
    if word := details.pop("length", None):
        length = number_of(word, "the length of this packet", length, most)
    if packet.dport is None:
        return replace(packet, length=length)
    present = length - packet.headers
    if word := details.pop("cut", None):
        present = number_of(word, "`cut` in this packet", len(payload), present)
    return replace(packet, length=length, payload=payload.ljust(present, b"\0")[:PAYLOAD_REACH])


def _take(details: _Details, name: str, field: fields.Field, default: int) -> int:
    return value_of(details.pop(name), field) if name in details else default


def _bad(span: Span, message: str, hint: str) -> PolicyError:
    return error(Code.BAD_PACKET, message, span, hint)
