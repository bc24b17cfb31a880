"""Network interfaces, as this process's namespace sees them."""

import fcntl
import os
import socket
import struct
from collections.abc import Sequence
from dataclasses import dataclass

from xdpp.errors import XdppError
from xdpp.runtime import netlink

_GET_MTU, _GET_HARDWARE_ADDRESS = 0x8921, 0x8927
_ADDRESS, _MASTER = 1, 10
_ETHERNET, _LOOPBACK = 1, 772


@dataclass(frozen=True)
class Interface:
    name: str
    index: int
    mtu: int
    has_ethernet_header: bool


def find_interface(name: str) -> Interface:
    try:
        index = socket.if_nametoindex(name)
        name = socket.if_indextoname(index)  # it may have been an alternative name
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as handle:
            request = struct.pack("40s", os.fsencode(name))
            (mtu,) = struct.unpack_from("16xi", fcntl.ioctl(handle, _GET_MTU, request))
            (kind,) = struct.unpack_from(
                "16xH", fcntl.ioctl(handle, _GET_HARDWARE_ADDRESS, request)
            )
    except (OSError, ValueError):
        known = ", ".join(each for _, each in socket.if_nameindex()[:20])
        raise XdppError(f"there is no interface `{name}`", f"this host has: {known}") from None
    return Interface(name, index, mtu, kind in (_ETHERNET, _LOOPBACK))


def own_macs(interfaces: Sequence[Interface]) -> list[bytes]:
    """Those of the interfaces, and of the bridges and bonds that they belong to."""
    links = netlink.links()
    own = [links.get(interface.index, {}) for interface in interfaces]
    for link in own:
        own += [links[struct.unpack("=I", link[_MASTER])[0]]] if _MASTER in link else []
    return list(dict.fromkeys(link.get(_ADDRESS, b"")[:6] for link in own))
