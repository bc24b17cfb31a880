"""Tells the fallback's `established` of the UDP sockets that are connected already."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any

from xdpp.runtime.linux.xtables import SetIsFull, change_sets

_CONNECTED = "01"

Endpoint = tuple[IPv4Address | IPv6Address, int]


def note_connected_sockets(layout: dict[str, Any], state: str) -> None:
    commands = []
    for (local, port), (peer, _) in _connected() if layout["flows"] else ():
        if not (local.is_unspecified or peer.is_unspecified or peer.is_multicast):
            name = layout["flows"][f"ipv{local.version}"].replace(layout["tag"], state, 1)
            commands.append(f"add {name} {local},udp:{port},{peer}\n")
    with suppress(SetIsFull):
        change_sets("".join(commands).encode())


def parse_endpoint(text: str) -> Endpoint:
    """As the tables of sockets in /proc/net write it."""
    words, port = text.split(":")
    numbers = struct.unpack(f">{len(words) // 8}I", bytes.fromhex(words))
    address = ip_address(struct.pack(f"={len(numbers)}I", *numbers))
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return address, int(port, 16)


def _connected() -> Iterator[tuple[Endpoint, Endpoint]]:
    for name in ("udp", "udp6"):
        with suppress(FileNotFoundError), open(f"/proc/thread-self/net/{name}") as table:
            for row in map(str.split, table):
                if row[3] == _CONNECTED:
                    yield parse_endpoint(row[1]), parse_endpoint(row[2])
