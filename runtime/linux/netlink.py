"""The little of netlink that xdpp needs."""

import os
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple

from xdpp.rulesets.model import Address

REQUEST, ACKNOWLEDGE, DUMP = 1, 4, 0x300

_HEADER = struct.Struct("=IHHII")
_ERROR, _DONE = 2, 3
_LARGEST = 2**17
_GET_LINKS, _GET_ADDRESSES = 18, 22
_ADDRESS, _LOCAL_ADDRESS, _PERMANENT = 1, 2, 0x80
_GET_ROUTE, _DESTINATION, _SOURCE, _OUT_INTERFACE = 26, 1, 2, 4
_FAMILIES = {4: socket.AF_INET, 6: socket.AF_INET6}
_GENERIC, _CONTROLLER, _GET_FAMILY, _FAMILY_ID, _FAMILY_NAME = 16, 16, 3, 1, 2
_OPTIONS, _NO_ECHO, _EXTENDED_ACK, _REASON = 270, 10, 11, 1


def ask(handle: socket.socket, kind: int, flags: int, body: bytes) -> list[bytes]:
    """Sends a request, and returns the body of each answer.

    A failure has the kernel's own reason as its note, where there is one.
    """
    for option in (_NO_ECHO, _EXTENDED_ACK):
        handle.setsockopt(_OPTIONS, option, 1)
    handle.send(_HEADER.pack(_HEADER.size + len(body), kind, REQUEST | flags, 0, 0) + body)
    answers = []
    while True:
        for found, content in receive(handle):
            if found not in (_ERROR, _DONE):
                answers.append(content)
            elif code := -struct.unpack_from("=i", content)[0]:
                failure = OSError(code, os.strerror(code))
                extras = attributes(content[4 + _HEADER.size :]) if found == _ERROR else {}
                if _REASON in extras:
                    failure.add_note(extras[_REASON].rstrip(b"\0").decode(errors="replace"))
                raise failure
            else:
                return answers


def ask_routes(kind: int, flags: int, body: bytes) -> list[bytes]:
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as handle:
        return ask(handle, kind, flags, body)


def links() -> dict[int, tuple[int, dict[int, bytes]]]:
    """The flags and attributes of every interface, by its index."""
    answers = ask_routes(_GET_LINKS, DUMP, bytes(16))
    return {number(each[4:8]): (number(each[8:12]), attributes(each[16:])) for each in answers}


def link(index: int, more: bytes = b"") -> tuple[int, dict[int, bytes]]:
    """One interface's flags and attributes."""
    (answer,) = ask_routes(_GET_LINKS, ACKNOWLEDGE, struct.pack("=4xi8x", index) + more)
    return number(answer[8:12]), attributes(answer[16:])


class Assigned(NamedTuple):
    ifindex: int
    address: Address
    length: int
    is_global: bool
    expires: bool


def addresses() -> list[Assigned]:
    found = []
    for answer in ask_routes(_GET_ADDRESSES, DUMP, bytes(8)):
        family, length, flags, scope, index = struct.unpack_from("=BBBBI", answer)
        if family in (socket.AF_INET, socket.AF_INET6):
            parts = attributes(answer[8:])
            address = ip_address(parts.get(_LOCAL_ADDRESS) or parts[_ADDRESS])
            found.append(Assigned(index, address, length, scope == 0, not flags & _PERMANENT))
    return found


def device_towards(destination: Address, source: Address | None = None) -> int | None:
    """The index of the one that the routes pick, if any. A `source` must be this host's."""
    family, bits = _FAMILIES[destination.version], destination.max_prefixlen
    question = struct.pack("=BBB9x", family, bits, bits if source else 0)
    question += attribute(_DESTINATION, destination.packed)
    question += attribute(_SOURCE, source.packed) if source else b""
    with suppress(OSError):
        for answer in ask_routes(_GET_ROUTE, ACKNOWLEDGE, question):
            return number(attributes(answer[12:]).get(_OUT_INTERFACE, b""))
    return None


def ask_family(name: str, command: int, question: bytes) -> dict[int, bytes]:
    """One answer from a generic family. Raises FileNotFoundError if the kernel lacks it."""
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _GENERIC) as handle:

        def answer(family: int, command: int, body: bytes) -> dict[int, bytes]:
            answers = ask(handle, family, ACKNOWLEDGE, struct.pack("=BBxx", command, 1) + body)
            return attributes(answers[0][4:])

        found = answer(_CONTROLLER, _GET_FAMILY, attribute(_FAMILY_NAME, name.encode() + b"\0"))
        return answer(number(found[_FAMILY_ID]), command, question)


def receive(handle: socket.socket) -> Iterator[tuple[int, bytes]]:
    data, start = handle.recv(_LARGEST), 0
    while start < len(data):
        size, kind, *_ = _HEADER.unpack_from(data, start)
        yield kind, data[start + _HEADER.size : start + size]
        start += _padded(size)


def attribute(kind: int, value: bytes) -> bytes:
    return struct.pack("=HH", 4 + len(value), kind) + value.ljust(_padded(len(value)), b"\0")


def attributes(data: bytes) -> dict[int, bytes]:
    found, start = {}, 0
    while start < len(data):
        size, kind = struct.unpack_from("=HH", data, start)
        found[kind & 0x3FFF] = data[start + 4 : start + size]
        start += _padded(size)
    return found


def number(value: bytes) -> int:
    return int.from_bytes(value, sys.byteorder)


def text(value: bytes) -> str:
    return value.rstrip(b"\0").decode(errors="surrogateescape")


def _padded(size: int) -> int:
    return (size + 3) & ~3
