"""Turns what each link type captures into an Ethernet frame."""

from collections.abc import Callable
from typing import NamedTuple

from xdpp.captures.frame import CapturedFrame, CaptureError, damaged

ETHERNET = 1
MAX_PACKET = 1 << 20  # twice the largest segment that Linux offloads

_MACS = bytes.fromhex("020000000002 020000000001")
_IPV4, _IPV6, _NOT_IP = b"\x08\x00", b"\x86\xdd", b"\x88\xb5"
_ADDRESS_FAMILIES = {2: _IPV4} | dict.fromkeys((10, 23, 24, 28, 30), _IPV6)  # each OS has its own


def _by_version(data: bytes) -> bytes:
    return _IPV6 if data and data[0] >> 4 == 6 else _IPV4


def _by_address_family(data: bytes) -> bytes:
    """The byte order is the capturing host's, which need not be the file's."""
    family = min(int.from_bytes(data[:4], "little"), int.from_bytes(data[:4], "big"))
    return _ADDRESS_FAMILIES.get(family, _NOT_IP)


class _Header(NamedTuple):
    size: int
    ethertype: Callable[[bytes], bytes]


_HEADERS = {
    0: _Header(4, _by_address_family),  # BSD null
    12: _Header(0, _by_version),  # raw IP, as old files number it
    14: _Header(0, _by_version),
    101: _Header(0, _by_version),  # raw IP
    108: _Header(4, _by_address_family),  # OpenBSD loop
    113: _Header(16, lambda data: data[14:16]),  # Linux cooked
    228: _Header(0, lambda _: _IPV4),
    229: _Header(0, lambda _: _IPV6),
    276: _Header(20, lambda data: data[:2]),  # Linux cooked v2
}
_REFUSED_NAMES = {
    9: "PPP",
    105: "802.11",
    117: "pflog",
    127: "802.11 radiotap",
    189: "USB",
    220: "USB",
    227: "CAN",
    239: "NFLOG",
    253: "netlink",
}


def check_link_type(link_type: int) -> None:
    if link_type != ETHERNET and link_type not in _HEADERS:
        name = f" ({_REFUSED_NAMES[link_type]})" if link_type in _REFUSED_NAMES else ""
        raise CaptureError(
            f"the capture has link type {link_type}{name}, which xdpp does not read",
            "capture on an Ethernet, loopback or tunnel interface, or with `tcpdump -i any`",
        )


def check_lengths(captured: int, wire_length: int) -> None:
    if (length := max(captured, wire_length)) > MAX_PACKET:
        raise damaged(f"a packet claims to be {length:,} bytes long")


def to_ethernet(
    link_type: int, time: int, data: bytes, wire_length: int, checksum_size: int
) -> CapturedFrame:
    """The checksum ends the frame on the wire, so a snap length may have cut it off already."""
    wire_length = max(0, max(wire_length, len(data)) - checksum_size)
    data = data[:wire_length]
    if link_type == ETHERNET:
        return CapturedFrame(time, data, wire_length)
    check_link_type(link_type)
    size, ethertype = _HEADERS[link_type]
    if wire_length < size:
        return CapturedFrame(time, _MACS, len(_MACS))
    rest = ethertype(data) + data[size:] if len(data) >= size else b""
    return CapturedFrame(time, _MACS + rest, len(_MACS) + 2 + wire_length - size)
