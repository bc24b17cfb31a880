"""Finds the SSH connection that this command was typed on."""

import os
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from xdpp.model.prefix import Family, parse_address
from xdpp.runtime.linux import netlink
from xdpp.runtime.linux.interfaces import Interface, all_devices
from xdpp.runtime.linux.topology import above

_VARIABLE = "SSH_CONNECTION"
_GET_ROUTE, _DESTINATION, _SOURCE, _OUT_INTERFACE = 26, 1, 2, 4
_SOCKET_FAMILIES = {Family.IPV4: socket.AF_INET, Family.IPV6: socket.AF_INET6}


class Connection(NamedTuple):
    family: Family
    client: int
    client_port: int
    server: int
    server_port: int


def own_connection() -> Connection | None:
    """`sudo` clears the environment, so the parent processes are asked too."""
    for text in _settings():
        with suppress(ValueError):
            client, client_port, server, server_port = text.split()
            (family, near), (_, far) = _address(server), _address(client)
            return Connection(family, far, int(client_port), near, int(server_port))
    return None


def may_cross(connection: Connection, interfaces: list[Interface]) -> bool:
    """Whether one of them, or a device on top of it, has the server's address or the way back."""
    owners = _owners(connection)
    if not owners:  # the connection belongs to another namespace
        return False
    devices = all_devices()
    reached = {index for interface in interfaces for index in above(devices, interface.index)}
    return not {*owners, _return_route(connection)}.isdisjoint(reached)


def _settings() -> Iterator[str]:
    if _VARIABLE in os.environ:
        yield os.environ[_VARIABLE]
        return
    process = os.getppid()
    with suppress(OSError):
        while process > 1:
            for setting in Path(f"/proc/{process}/environ").read_bytes().split(b"\0"):
                name, _, value = setting.decode(errors="replace").partition("=")
                if name == _VARIABLE:
                    yield value
            process = int(Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[1])


def _address(text: str) -> tuple[Family, int]:
    text = text.partition("%")[0]
    return parse_address(text.lower().removeprefix("::ffff:") if "." in text else text)


def _owners(connection: Connection) -> list[int]:
    wanted = connection.server.to_bytes(connection.family.bits // 8)
    return [each.ifindex for each in netlink.addresses() if each.address.packed == wanted]


def _return_route(connection: Connection) -> int | None:
    bits = connection.family.bits
    question = struct.pack("=BBB9x", _SOCKET_FAMILIES[connection.family], bits, bits)
    question += netlink.attribute(_DESTINATION, connection.client.to_bytes(bits // 8))
    question += netlink.attribute(_SOURCE, connection.server.to_bytes(bits // 8))
    with suppress(OSError):
        for answer in netlink.ask_routes(_GET_ROUTE, netlink.ACKNOWLEDGE, question):
            return netlink.number(netlink.attributes(answer[12:]).get(_OUT_INTERFACE, b""))
    return None
