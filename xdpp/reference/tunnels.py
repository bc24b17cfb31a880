"""The headers that `balance ... via` puts before a packet."""

import struct

from xdpp.model.names import TCP, UDP
from xdpp.model.policy import VXLAN, Tunnel
from xdpp.model.prefix import Family
from xdpp.reference.frames import ETHERTYPES, checksum

LARGEST_MTU = 65535
# A replay has no host, so it sends from these.
STAND_IN_SOURCES = {Family.IPV4: "192.0.2.1", Family.IPV6: "2001:db8::1"}

_TTL, _DONT_FRAGMENT, _HAS_ID, _LEAST_PORT = 64, 0x4000, 8, 0xC000
_IN_IP = {Family.IPV4: 4, Family.IPV6: 41}


def outer_headers(
    tunnel: Tunnel, inner: bytes, length: int, flow_hash: int, src: bytes, dst: bytes
) -> bytes:
    """`inner` is an IP packet of that length, or as much of one as its frame holds."""
    family, (start, pieces) = Family(inner[0] >> 4), struct.unpack_from("!II", inner)
    service = start >> (16 if family is Family.IPV4 else 20) & 0xFF  # DSCP and ECN
    proto, rest = _IN_IP[family], b""
    if tunnel.kind == VXLAN:
        proto, rest = UDP, _vxlan(tunnel, family, length, flow_hash)
    size = len(rest) + length
    if len(dst) == 16:
        if rest:
            covered = (
                src + dst + struct.pack("!HH", UDP, size) + rest + with_checksum(inner, length)
            )
            rest = rest[:6] + checksum(covered).replace(b"\0\0", b"\xff\xff") + rest[8:]
        start = 6 << 28 | service << 20 | flow_hash & 0xFFFFF
        return struct.pack("!IHBB", start, size, proto, _TTL) + src + dst + rest
    if tunnel.source_count:
        src = (tunnel.first_source + ((flow_hash & 0xFFFF) * tunnel.source_count >> 16)).to_bytes(4)
    # Routers may fragment it if they could the inner one, and then its ID must differ too.
    pieces = pieces & (0xFFFF0000 | _DONT_FRAGMENT) if family is Family.IPV4 else _DONT_FRAGMENT
    pieces ^= (flow_hash & 0xFFFF) << 16
    head = struct.pack("!BBHIBB", 0x45, service, 20 + size, pieces, _TTL, proto)
    return head + checksum(head + src + dst) + src + dst + rest


def _vxlan(tunnel: Tunnel, family: Family, length: int, flow_hash: int) -> bytes:
    udp = struct.pack("!HHH2x", _LEAST_PORT | flow_hash & 0xFFFF, tunnel.port, 30 + length)
    macs = b"".join(start + tunnel.id.to_bytes(3) for start in (b"\2\0\0", b"\2\0\1"))
    return (
        udp + struct.pack("!B3xI", _HAS_ID, tunnel.id << 8) + macs + ETHERTYPES[family].to_bytes(2)
    )


def with_checksum(inner: bytes, length: int) -> bytes:
    """With that of plain TCP or UDP made right. An outer checksum takes it on trust."""
    if inner[0] >> 4 == Family.IPV4:
        is_plain = inner[0] == 0x45 and not int.from_bytes(inner[6:8]) & 0x3FFF
        proto, addresses, start = inner[9] * is_plain, inner[12:20], 20
    else:
        proto, addresses, start = inner[6], inner[8:40], 40
    body, at = inner[start:], 16 if proto == TCP else 6
    has_sum = proto == UDP and int.from_bytes(body[4:6]) == len(body) and any(body[6:8])
    if len(inner) < length or not (proto == TCP or has_sum):
        return inner
    right = checksum(addresses + struct.pack("!HH", proto, len(body)) + body[:at] + body[at + 2 :])
    return inner[: start + at] + right + body[at + 2 :]
