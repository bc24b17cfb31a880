"""Addresses, prefixes and ranges, and how they are written."""

from __future__ import annotations

import _socket  # `socket` adds only enums, which take long to make
import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

_OCTETS = r"(?a)(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})"
_IN_SOCKETS = {4: (_socket.AF_INET, 4), 6: (_socket.AF_INET6, 16)}  # by family: its kind and bytes
MAPPED = 0xFFFF << 32  # ::ffff:0:0, where the IPv4-mapped addresses start


class Family(IntEnum):
    IPV4 = 4
    IPV6 = 6

    @property
    def bits(self) -> int:
        return 32 if self is Family.IPV4 else 128

    @property
    def keyword(self) -> str:
        return self.name.lower()

    def format(self, address: int) -> str:
        kind, size = _IN_SOCKETS[self]
        return _socket.inet_ntop(kind, address.to_bytes(size))


FAMILIES = (Family.IPV4, Family.IPV6)


class AddressError(ValueError):
    """Text that is no address. The message says why, and `hint` what to write."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message)
        self.hint = hint


class AddressRange(NamedTuple):
    family: Family
    first: int
    last: int

    def prefixes(self) -> Iterator[Prefix]:
        """The fewest prefixes that make up the range, in order."""
        first, bits = self.first, self.family.bits
        while first <= self.last:
            aligned = (first & -first).bit_length() - 1 if first else bits
            host_bits = min(aligned, (self.last - first + 1).bit_length() - 1)
            yield Prefix(self.family, first, bits - host_bits)
            first += 1 << host_bits

    def unmapped(self) -> AddressRange | None:
        """The IPv4 addresses of an IPv4-mapped range. Bogon lists hold them all, and mean none."""
        first, last = self.first - MAPPED, self.last - MAPPED
        if first < 0 or last >= 2**32 or last - first == 2**32 - 1:
            return None
        return AddressRange(Family.IPV4, first, last)

    def entries(self) -> list[Prefix]:
        """What it puts in a dynamic set."""
        twin = self.unmapped()
        return [*self.prefixes(), *(twin.prefixes() if twin else ())]


class Prefix(NamedTuple):
    family: Family
    address: int
    length: int

    @staticmethod
    def around(family: Family, address: int, length: int) -> Prefix:
        host_bits = family.bits - length
        return Prefix(family, address >> host_bits << host_bits, length)

    @property
    def range(self) -> AddressRange:
        last = self.address + (1 << self.family.bits - self.length) - 1
        return AddressRange(self.family, self.address, last)

    def __str__(self) -> str:
        family, address, length = self
        kind, size = _IN_SOCKETS[family]
        return f"{_socket.inet_ntop(kind, address.to_bytes(size))}/{length}"


def parse_address(text: str) -> tuple[Family, int]:
    """Octets are decimal even when zero-padded, and host names are never resolved."""
    if ":" not in text:
        return Family.IPV4, _parse_ipv4(text)
    head, _, tail = text.rpartition(":")
    is_dotted = "." in tail and re.fullmatch(_OCTETS, tail)
    plain = f"{head}:{Family.IPV4.format(_parse_ipv4(tail))}" if is_dotted else text
    try:
        return Family.IPV6, int.from_bytes(_socket.inet_pton(_socket.AF_INET6, plain))
    except (OSError, ValueError):
        raise AddressError(
            f"`{text}` is not an IPv6 address",
            "write eight groups of hex digits, or shorten once with `::`, as in 2001:db8::1",
        ) from None


def parse_range(text: str) -> tuple[AddressRange, bool]:
    """Reads `ADDRESS`, `ADDRESS/LENGTH` or `FIRST-LAST`. Also says if host bits were masked."""
    if "-" in text:
        return _parse_span(text), False
    written, slash, length = text.partition("/")
    family, address = parse_address(written)
    if not slash:
        return AddressRange(family, address, address), False
    if not re.fullmatch(r"[0-9]{1,4}", length) or int(length) > family.bits:
        raise AddressError(
            f"`/{length}` is not a prefix length for IPv{family}",
            f"write a length from 0 to {family.bits}",
        )
    prefix = Prefix.around(family, address, int(length))
    return prefix.range, prefix.address != address


def _parse_span(text: str) -> AddressRange:
    low, _, high = text.partition("-")
    (family, first), (other_family, last) = parse_address(low), parse_address(high)
    if family is not other_family:
        raise AddressError(f"`{text}` runs from one address family to the other", "write two items")
    if first > last:
        raise AddressError(f"the range `{text}` runs backwards", f"write {high}-{low}")
    return AddressRange(family, first, last)


def _parse_ipv4(text: str) -> int:
    try:
        return int.from_bytes(_socket.inet_pton(_socket.AF_INET, text))
    except (OSError, ValueError):  # it refuses zero padding too
        match = re.fullmatch(_OCTETS, text)
    if match:
        octets = [int(octet) for octet in match.groups()]
        if max(octets) <= 255:
            return int.from_bytes(bytes(octets))
        hint = "each of the four numbers is from 0 to 255"
    elif re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,3}){0,2}", text):
        hint = f"write all four numbers: {text}{'.0' * (3 - text.count('.'))}"
    else:
        hint = "write four numbers with dots between, as in 192.0.2.7"
    raise AddressError(f"`{text}` is not an IPv4 address", hint)
