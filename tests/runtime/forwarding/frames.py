"""Frames that no packet of a test block can describe."""

import struct

from tests.support.network import frame_of
from xdpp.reference.frames import checksum

_ETHERNET = 14


def too_big(router, reply, quoted=64, mtu=1280):
    """What a router sends to the source of the `reply` frame."""
    quote = reply[_ETHERNET:][:quoted]
    if ":" in router:
        head = frame_of(f"icmp6 {router} > ::1 type packet-too-big length {48 + len(quote)}")
        head, body = head[:38] + reply[22:38], struct.pack("!BB2xI", 2, 0, mtu) + quote
        covered = head[22:] + struct.pack("!II", len(body), 58) + body
    else:
        service = ".".join(map(str, reply[26:30]))
        head = frame_of(f"icmp {router} > {service} length {28 + len(quote)}")[:34]
        covered = body = struct.pack("!BB4xH", 3, 4, mtu) + quote
    return head + body[:2] + checksum(covered) + body[4:]
