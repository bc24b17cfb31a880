"""The lines that fill a static ipset. There may be millions."""

import socket
from collections.abc import Iterator

import numpy as np

from xdpp.model.prefix import Family
from xdpp.model.ranges import Integers, Ranges

_BOUNDS_AT_ONCE = 2**15


def _texts(form: str) -> Integers:
    """Of each number below 256, padded with zeros to four bytes."""
    return np.array([form.format(number)[:4] for number in range(256)], "S4").view(np.uint32)


_OCTET, _LAST_OCTET, _LENGTH = _texts("{}."), _texts("{}/"), _texts("{}\n")


def additions(name: str, family: Family, members: Ranges) -> Iterator[bytes]:
    """The fewest prefixes, in order; but never a /0, which an ipset cannot hold."""
    write = _ipv4_lines if family is Family.IPV4 else _ipv6_lines
    for start in range(0, len(members.bounds), _BOUNDS_AT_ONCE):
        yield write(f"add {name} ", members.bounds[start : start + _BOUNDS_AT_ONCE])


def _ipv4_lines(head: str, bounds: Integers) -> bytes:
    prefixes = _ipv4_prefixes(bounds[0::2], bounds[1::2])
    columns = (_OCTET, _OCTET, _OCTET, _LAST_OCTET, _LENGTH)
    cells = [texts[prefixes >> 32 - 8 * n & 0xFF] for n, texts in enumerate(columns)]
    text = np.stack(cells, axis=1).tobytes().translate(None, b"\0")
    return head.encode() + text[:-1].replace(b"\n", f"\n{head}".encode()) + b"\n"


def _ipv4_prefixes(firsts: Integers, ends: Integers) -> Integers:
    """Each as an address, with its length in a fifth byte."""
    found = []
    while len(firsts):
        aligned = firsts | 1 << 31
        host_bits = np.frexp(np.minimum(aligned & -aligned, ends - firsts))[1].astype(np.int64) - 1
        found.append(firsts << 8 | 32 - host_bits)
        firsts = firsts + (1 << host_bits)
        firsts, ends = firsts[firsts < ends], ends[firsts < ends]
    return np.sort(np.concatenate(found), kind="stable")


def _ipv6_lines(head: str, bounds: Integers) -> bytes:
    """Does without Prefix objects, which take three times as long."""
    lines = []
    for first, end in zip(bounds[0::2].tolist(), bounds[1::2].tolist(), strict=True):
        while first < end:
            step = min(first & -first or 1 << 127, 1 << (end - first).bit_length() - 1)
            address = socket.inet_ntop(socket.AF_INET6, first.to_bytes(16))
            lines.append(f"{head}{address}/{129 - step.bit_length()}\n")
            first += step
    return "".join(lines).encode()
