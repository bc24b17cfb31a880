"""Reads the pcapng format."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from xdpp.captures.frame import CapturedFrame, damaged
from xdpp.captures.links import MAX_PACKET, check_lengths, to_ethernet
from xdpp.captures.source import Source
from xdpp.model.units import SECOND

SECTION_MAGIC = b"\x0a\x0d\x0d\x0a"

_BYTE_ORDERS = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
_SECTION, _INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET = 0x0A0D0D0A, 1, 2, 3, 6
_FLAGS, _RESOLUTION, _CHECKSUM_SIZE, _TIME_OFFSET = 2, 9, 13, 14
_FRAMING = 12  # a block's type, and its length at both ends
_MAX_BLOCK = 2 * MAX_PACKET
_MAX_SKIPPED_BLOCK = 1 << 28
_MAX_INTERFACES = 1 << 16


class _Interface(NamedTuple):
    link_type: int
    snap_length: int
    ticks_per_second: int
    offset_seconds: int
    checksum_size: int


class _Section:
    """A run of blocks with one byte order and one numbering of interfaces."""

    def __init__(self, order: str) -> None:
        self._order = order
        self._interfaces: list[_Interface] = []

    def unpack(self, layout: str, data: bytes, offset: int = 0) -> tuple[int, ...]:
        try:
            return struct.unpack_from(self._order + layout, data, offset)
        except struct.error:
            raise damaged("a block is too short for its fields") from None

    def add_interface(self, body: bytes) -> None:
        if len(self._interfaces) == _MAX_INTERFACES:
            raise damaged(f"it describes more than {_MAX_INTERFACES:,} interfaces")
        link_type, snap_length = self.unpack("H2xI", body)
        options = self._options(body, 8)
        (resolution,) = self.unpack("B", options.get(_RESOLUTION, b"\x06"))
        (offset,) = self.unpack("q", options.get(_TIME_OFFSET, bytes(8)))
        (checksum,) = self.unpack("B", options.get(_CHECKSUM_SIZE, b"\0"))
        ticks = (2 if resolution & 0x80 else 10) ** (resolution & 0x7F)
        checksum_size = checksum if checksum < 8 else checksum // 8  # writers give bytes or bits
        self._interfaces.append(_Interface(link_type, snap_length, ticks, offset, checksum_size))

    def packet(self, kind: int, body: bytes) -> CapturedFrame:
        layout = "IIIII" if kind == _PACKET else "H2xIIII"
        number, high, low, captured, wire_length = self.unpack(layout, body)
        interface = self._interface(number)
        data = _packet_data(body, 20, captured, wire_length)
        options = self._options(body, 20 + _padded(captured))
        (flags,) = self.unpack("I", options.get(_FLAGS, bytes(4)))
        time = (high << 32 | low) * SECOND // interface.ticks_per_second
        time += interface.offset_seconds * SECOND
        checksum_size = flags >> 5 & 15 or interface.checksum_size
        return to_ethernet(interface.link_type, time, data, wire_length, checksum_size)

    def simple_packet(self, body: bytes, time: int) -> CapturedFrame:
        (wire_length,) = self.unpack("I", body)
        interface = self._interface(0)
        captured = min(wire_length, interface.snap_length or wire_length)
        data = _packet_data(body, 4, captured, wire_length)
        return to_ethernet(interface.link_type, time, data, wire_length, interface.checksum_size)

    def _interface(self, number: int) -> _Interface:
        if number >= len(self._interfaces):
            raise damaged(f"a packet is from interface {number}, which it does not describe")
        return self._interfaces[number]

    def _options(self, body: bytes, offset: int) -> dict[int, bytes]:
        options = {}
        while offset + 4 <= len(body):
            code, size = self.unpack("HH", body, offset)
            if code == 0:
                break
            options[code] = body[offset + 4 : offset + 4 + size]
            offset += 4 + _padded(size)
        return options


def read_pcapng(source: Source) -> Iterator[CapturedFrame]:
    section, time = _Section("<"), 0
    while source.peek(1):
        start = source.take(8)
        if start.startswith(SECTION_MAGIC):
            section = _open_section(source)
        kind, length = section.unpack("II", start)
        body = _read_body(source, kind, length)
        if source.take(4) != start[4:]:
            raise damaged("the two lengths of a block differ")
        if kind == _SECTION and (version := section.unpack("4xH", body)[0]) != 1:
            raise damaged(f"it claims pcapng version {version}")
        if kind == _INTERFACE:
            section.add_interface(body)
        elif kind == _SIMPLE_PACKET:  # has no time of its own
            yield section.simple_packet(body, time)
        elif kind in (_PACKET, _OLD_PACKET):
            frame = section.packet(kind, body)
            time = frame.time
            yield frame


def _open_section(source: Source) -> _Section:
    mark = source.peek(4)
    if mark not in _BYTE_ORDERS:
        source.take(4)  # a mark that is only cut off is no damage
        raise damaged("a section has no byte-order mark")
    return _Section(_BYTE_ORDERS[mark])


def _read_body(source: Source, kind: int, length: int) -> bytes:
    """Empty for the blocks that say nothing about packets."""
    is_needed = kind in (_SECTION, _INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET)
    if length % 4 or not _FRAMING <= length <= (_MAX_BLOCK if is_needed else _MAX_SKIPPED_BLOCK):
        raise damaged(f"a block claims to be {length:,} bytes long")
    if is_needed:
        return source.take(length - _FRAMING)
    source.skip(length - _FRAMING)
    return b""


def _packet_data(body: bytes, offset: int, captured: int, wire_length: int) -> bytes:
    check_lengths(captured, wire_length)
    if offset + captured > len(body):
        raise damaged("a packet is longer than its block")
    return body[offset : offset + captured]


def _padded(size: int) -> int:
    return size + -size % 4
