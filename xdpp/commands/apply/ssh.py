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
from xdpp.runtime.linux.topology import tags_above

_VARIABLE = "SSH_CONNECTION"


class Connection(NamedTuple):
    family: Family
    client: int
    client_port: int
    server: int
    server_port: int
    vlan: int | None = None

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


def crossings(connection: Connection, interfaces: list[Interface]) -> list[Connection]:
    """The connection with each outer tag that it can have on those interfaces.

    It crosses one if that, or a device on top of it, has the server's address or the way back.
    """
    owners = _owners(connection)
    if not owners:  # the connection belongs to another namespace
        return []
    devices, ends = all_devices(), {*owners, netlink.device_towards(*connection.addresses)}
    tags = (tag for each in interfaces for n, tag in tags_above(devices, each.index) if n in ends)
    return [connection._replace(vlan=tag) for tag in dict.fromkeys(tags)]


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
