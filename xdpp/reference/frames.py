"""Reads an Ethernet frame as the language defines it, and writes one for a packet."""

import struct
from dataclasses import replace

from xdpp.model.names import TCP, UDP
from xdpp.model.packet import PAYLOAD_REACH, Fragment, Packet, icmp_protocol
from xdpp.model.prefix import Family

ETHERTYPES = {Family.IPV4: 0x0800, Family.IPV6: 0x86DD}
VLAN_TYPES = (0x8100, 0x88A8)
FRAGMENT_HEADER = 44
EXTENSION_HEADERS = (0, 43, FRAGMENT_HEADER, 60)
MAX_VLAN_TAGS = 2
MAX_EXTENSION_HEADERS = 8

_NO_OPERATION = b"\x01"  # an option of IPv4 and of TCP
_DESTINATION_OPTIONS, _LONGEST_EXTENSION = 60, 2048
_LOCAL_MACS = bytes.fromhex("020000000002 020000000001")


class MalformedFrame(Exception):
    """The message says what is wrong with it."""


class CutShort(MalformedFrame):
    """It ends inside a header."""


def decode(frame: bytes) -> Packet | None:
    """The IP packet in the frame, or None if it holds something else."""
    found = split(frame)
    return _decode_transport(*found) if found else None


def split(frame: bytes) -> tuple[Packet, bytes] | None:
    """What the IP headers say, and the bytes that follow them."""
    _need(frame, 14, "Ethernet header")
    ethertype, rest = _number(frame, 12, 2), frame[14:]
    for _ in range(MAX_VLAN_TAGS):
        if ethertype in VLAN_TYPES:
            _need(rest, 4, "VLAN tag")
            ethertype, rest = _number(rest, 2, 2), rest[4:]
    if ethertype in VLAN_TYPES:
        raise MalformedFrame("a third VLAN tag")
    vlan = _number(frame, 14, 2) & 0xFFF if _number(frame, 12, 2) in VLAN_TYPES else None
    if ethertype == ETHERTYPES[Family.IPV4]:
        return _decode_ipv4(rest, vlan)
    if ethertype == ETHERTYPES[Family.IPV6]:
        return _decode_ipv6(rest, vlan)
    return None


def encode(packet: Packet) -> bytes:
    """The plainest frame that decodes to the packet. Only the IPv4 header has a checksum."""
    room, in_tcp = packet.payload_length, _tcp_options(packet)
    is_cut = packet.dport is not None and len(packet.payload) < PAYLOAD_REACH
    body = packet.payload if is_cut else packet.payload.ljust(room, b"\0")
    encode_network = _encode_ipv4 if packet.family is Family.IPV4 else _encode_ipv6
    network = encode_network(packet, packet.options - in_tcp)
    tag = b"" if packet.vlan is None else struct.pack("!HH", VLAN_TYPES[0], packet.vlan)
    ethertype = ETHERTYPES[packet.family].to_bytes(2)
    return _LOCAL_MACS + tag + ethertype + network + _encode_transport(packet, in_tcp) + body


def checksum(data: bytes) -> bytes:
    """The Internet checksum."""
    total = int.from_bytes(data + b"\0" * (len(data) % 2))
    return (0xFFFF - (total % 0xFFFF or 0xFFFF)).to_bytes(2)


def _decode_ipv4(data: bytes, vlan: int | None) -> tuple[Packet, bytes]:
    _need(data, 20, "IPv4 header")
    version, header, proto = data[0] >> 4, (data[0] & 15) * 4, data[9]
    if version != 4:
        raise MalformedFrame("a wrong IP version")
    if header < 20:
        raise MalformedFrame("an IPv4 header under 20 bytes")
    length = _length_field(_number(data, 2, 2), proto)
    data = data[:length]
    _need(data, header, "IPv4 header")
    fragment_field = _number(data, 6, 2)
    offset, more = (fragment_field & 0x1FFF) * 8, fragment_field & 0x2000
    if proto == TCP and offset == 8:
        raise MalformedFrame("a TCP fragment that overwrites the flags")
    fragment = Fragment.LATER if offset else Fragment.FIRST if more else Fragment.WHOLE
    src, dst = _number(data, 12, 4), _number(data, 16, 4)
    facts = src, dst, proto, length, data[8], data[1] >> 2, fragment
    options = _options(header - 20, proto, fragment)
    return Packet(Family.IPV4, *facts, vlan=vlan, options=options), data[header:]


def _decode_ipv6(data: bytes, vlan: int | None) -> tuple[Packet, bytes]:
    _need(data, 40, "IPv6 header")
    if data[0] >> 4 != 6:
        raise MalformedFrame("a wrong IP version")
    proto, fragment, skipped = data[6], Fragment.WHOLE, 0
    length = 40 + _length_field(_number(data, 4, 2), proto)
    rest, extensions = data[40:length], 0
    while proto in EXTENSION_HEADERS and fragment is not Fragment.LATER:
        skipped += 1
        if skipped > MAX_EXTENSION_HEADERS:
            raise MalformedFrame("more than 8 extension headers")
        _need(rest, 8, "extension header")
        size = 8 if proto == FRAGMENT_HEADER else (rest[1] + 1) * 8
        _need(rest, size, "extension header")
        if proto == FRAGMENT_HEADER:
            offset, more = _number(rest, 2, 2) & ~7, rest[3] & 1
            fragment = Fragment.LATER if offset else Fragment.FIRST if more else fragment
        proto, rest, extensions = rest[0], rest[size:], extensions + size
    src, dst, dscp = _number(data, 8, 16), _number(data, 24, 16), _number(data, 0, 2) >> 6 & 63
    facts = src, dst, proto, length, data[7], dscp, fragment
    options = _options(extensions - 8 * bool(fragment), proto, fragment)
    return Packet(Family.IPV6, *facts, vlan=vlan, options=options), rest


def _options(size: int, proto: int, fragment: Fragment) -> int:
    """No rule can tell them from the payload of a packet without ports."""
    return size if proto in (TCP, UDP) and fragment is not Fragment.LATER else 0


def _decode_transport(packet: Packet, data: bytes) -> Packet:
    if packet.fragment is Fragment.LATER:
        return packet
    if packet.proto == icmp_protocol(packet.family):
        _need(data, 8, "ICMP header")
        return replace(packet, icmp_type=data[0], icmp_code=data[1])
    if packet.proto == UDP:
        header, flags, mss, window, options = 8, None, None, packet.tcp_window, 0
        _need(data, header, "UDP header")
    elif packet.proto == TCP:
        _need(data, 20, "TCP header")
        header = (data[12] >> 4) * 4
        if header < 20:
            raise MalformedFrame("a TCP header under 20 bytes")
        _need(data, header, "TCP header")
        flags, mss, window = data[13], _find_mss(data[20:header]), _number(data, 14, 2)
        options = header - (20 if mss is None else 24)
    else:
        return packet
    sport, dport = struct.unpack_from("!HH", data)
    return replace(
        packet,
        sport=sport,
        dport=dport,
        tcp_flags=flags,
        tcp_mss=mss,
        tcp_window=window,
        options=packet.options + options,
        payload=data[header : header + PAYLOAD_REACH],
    )


def _find_mss(options: bytes) -> int | None:
    """The first MSS option, unless the list ends or breaks before it."""
    while options and options[0] != 0:
        if options[0] == 1:
            options = options[1:]
        elif len(options) < 2 or not 2 <= options[1] <= len(options):
            break
        elif options[:2] == b"\x02\x04":
            return _number(options, 2, 2)
        else:
            options = options[options[1] :]
    return None


def _length_field(written: int, proto: int) -> int:
    """An offloaded TCP segment leaves its length at zero."""
    return 65535 if written == 0 and proto == TCP else written


def _number(data: bytes, offset: int, size: int) -> int:
    return int.from_bytes(data[offset : offset + size])


def _need(data: bytes, size: int, what: str) -> None:
    if len(data) < size:
        raise CutShort(f"the {what} is cut short")


def _tcp_options(packet: Packet) -> int:
    """As many of its bytes of options as the TCP header can take."""
    size = min(packet.options, 40 if packet.tcp_mss is None else 36) * (packet.proto == TCP)
    return size - (packet.options - size) % 8 if packet.family is Family.IPV6 else size


def _encode_ipv4(packet: Packet, options: int) -> bytes:
    fragment = {Fragment.WHOLE: 0, Fragment.FIRST: 0x2000, Fragment.LATER: 185}[packet.fragment]
    start = struct.pack("!BBH", 0x45 + options // 4, packet.dscp << 2, packet.length)
    start += struct.pack("!HHBB", 1, fragment, packet.ttl, packet.proto)
    rest = struct.pack("!II", packet.src, packet.dst) + _NO_OPERATION * options
    return start + checksum(start + rest) + rest


def _encode_ipv6(packet: Packet, options: int) -> bytes:
    proto, extensions = packet.proto, b""
    if packet.fragment:
        position = 1 if packet.fragment is Fragment.FIRST else 185 << 3
        proto, extensions = FRAGMENT_HEADER, struct.pack("!BxHI", proto, position, 1)
    for left in range(options, 0, -_LONGEST_EXTENSION):
        size = min(left, _LONGEST_EXTENSION)
        padding = bytes([proto, size // 8 - 1]).ljust(size, b"\0")
        proto, extensions = _DESTINATION_OPTIONS, padding + extensions
    start = struct.pack("!IHBB", 6 << 28 | packet.dscp << 22, packet.length - 40, proto, packet.ttl)
    return start + packet.src.to_bytes(16) + packet.dst.to_bytes(16) + extensions


def _encode_transport(packet: Packet, padding: int) -> bytes:
    if packet.icmp_type is not None:
        return struct.pack("!BB6x", packet.icmp_type, packet.icmp_code)
    if packet.dport is None:
        return b""
    ports = struct.pack("!HH", packet.sport, packet.dport)
    if packet.proto == UDP:
        return ports + struct.pack("!H2x", 8 + packet.payload_length)
    options = b"" if packet.tcp_mss is None else struct.pack("!BBH", 2, 4, packet.tcp_mss)
    options += _NO_OPERATION * padding
    words, window = 5 + len(options) // 4, packet.tcp_window
    return ports + struct.pack("!IIBBH4x", 1, 0, words << 4, packet.tcp_flags, window) + options
