"""The sockets of this namespace."""

import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv6Address, ip_address
from itertools import takewhile
from typing import NamedTuple

from xdpp.rulesets.model import Address
from xdpp.runtime.linux import netlink

_CONNECTED = "01", "02", "04", "05", "08"  # opening and half closed too
_LISTENING, _UNCONNECTED = "0A", "07"
_SOCKET_DIAGNOSIS, _BY_FAMILY = 4, 20


class Listener(NamedTuple):
    address: Address
    port: int

    def takes(self, address: Address) -> bool:
        """The kernel does not say here whether a listener on `::` refuses IPv4."""
        if self.address.is_unspecified:
            return self.address.version >= address.version
        return self.address == address


def listeners(protocol: str = "tcp") -> Iterator[Listener]:
    for name in (protocol, f"{protocol}6"):
        with suppress(FileNotFoundError), open(f"/proc/thread-self/net/{name}") as table:
            next(table)
            rows = map(str.split, table)
            # TCP listeners come first, so a host with a million connections is no slower.
            for row in (
                takewhile(lambda row: row[3] == _LISTENING, rows)
                if protocol == "tcp"
                else (row for row in rows if row[3] == _UNCONNECTED)
            ):
                address, port = _endpoint(row[1])
                if not address.is_loopback:
                    yield Listener(address, port)


def bound_devices(version: int, port: int) -> set[int]:
    """The index of the device that each UDP socket on the port is bound to, or zero for none."""
    family = socket.AF_INET if version == 4 else socket.AF_INET6
    question = struct.pack("=BBxxI48x", family, socket.IPPROTO_UDP, 1 << int(_UNCONNECTED))
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _SOCKET_DIAGNOSIS) as handle:
            answers = netlink.ask(handle, _BY_FAMILY, netlink.DUMP, question)
    except OSError:  # the kernel has no udp_diag
        return {0}
    return {netlink.number(each[40:44]) for each in answers if int.from_bytes(each[4:6]) == port}


def connected(protocol: str) -> Iterator[tuple[tuple[Address, int], tuple[Address, int]]]:
    """The local and the remote end of each."""
    for name in (protocol, f"{protocol}6"):
        with suppress(FileNotFoundError), open(f"/proc/thread-self/net/{name}") as table:
            for row in map(str.split, table):
                if row[3] in _CONNECTED:
                    yield _endpoint(row[1]), _endpoint(row[2])


def _endpoint(text: str) -> tuple[Address, int]:
    """As the tables of sockets in /proc/net write it."""
    words, port = text.split(":")
    numbers = struct.unpack(f">{len(words) // 8}I", bytes.fromhex(words))
    address = ip_address(struct.pack(f"={len(numbers)}I", *numbers))
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return address, int(port, 16)
