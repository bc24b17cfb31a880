"""Finds the SSH connection that this command was typed on."""

import os
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from typing import NamedTuple

from xdpp.model.prefix import Family, parse_address
from xdpp.rulesets.model import Address
from xdpp.runtime.linux import netlink
from xdpp.runtime.linux.interfaces import Interface, all_devices
from xdpp.runtime.linux.topology import above

_VARIABLE = "SSH_CONNECTION"


class Connection(NamedTuple):
    family: Family
    client: int
    client_port: int
    server: int
    server_port: int

    @property
    def addresses(self) -> tuple[Address, Address]:
        """The client's and the server's."""
        kind = IPv4Address if self.family is Family.IPV4 else IPv6Address
        return kind(self.client), kind(self.server)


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
    return not {*owners, netlink.device_towards(*connection.addresses)}.isdisjoint(reached)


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
    return [each.ifindex for each in netlink.addresses() if each.address == connection.addresses[1]]
