"""Reads the classic pcap format."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from xdpp.captures.frame import CapturedFrame, damaged
from xdpp.captures.links import check_lengths, check_link_type, to_ethernet
from xdpp.captures.source import Source
from xdpp.model.units import SECOND

NANOSECOND_MAGIC = 0xA1B23C4D
_HAS_CHECKSUM = 1 << 26


class _Variant(NamedTuple):
    order: str
    tick: int  # in nanoseconds
    padding: int  # after each record's header


VARIANTS = {
    struct.pack(f"{order}I", magic): _Variant(order, tick, padding)
    for order in "<>"
    for magic, tick, padding in (
        (0xA1B2C3D4, 1000, 0),
        (NANOSECOND_MAGIC, 1, 0),
        (0xA1B2CD34, 1000, 8),  # "modified" pcap, which some routers write
    )
}


def read_pcap(source: Source) -> Iterator[CapturedFrame]:
    order, tick, padding = VARIANTS[source.take(4)]
    version, link_field = struct.unpack(f"{order}H14xI", source.take(20))
    if version != 2:
        raise damaged(f"it claims pcap version {version}")
    link_type = link_field & 0xFFFF
    check_link_type(link_type)
    checksum_size = 2 * (link_field >> 28) if link_field & _HAS_CHECKSUM else 0
    record = struct.Struct(f"{order}IIII{padding}x")
    while source.peek(1):
        seconds, ticks, captured, wire_length = record.unpack(source.take(record.size))
        check_lengths(captured, wire_length)
        time = seconds * SECOND + ticks * tick
        yield to_ethernet(link_type, time, source.take(captured), wire_length, checksum_size)
