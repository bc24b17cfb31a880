"""Network interfaces, as this process's namespace sees them."""

import fcntl
import os
import socket
import struct
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from xdpp.errors import XdppError
from xdpp.runtime import netlink

_GET_MTU, _GET_HARDWARE_ADDRESS = 0x8921, 0x8927
_ADDRESS, _NAME, _PARENT, _MASTER, _INFO, _PARENT_NAMESPACE, _XDP = 1, 3, 5, 10, 18, 37, 43
_KIND, _MEMBER_KIND = 1, 4
_XDP_PROGRAMS = {"native": 5, "generic": 6, "offloaded": 7}
_ETHERNET, _LOOPBACK = 1, 772
_STACKED_KINDS = ("vlan", "macvlan", "macvtap", "ipvlan")


@dataclass(frozen=True)
class Interface:
    name: str
    index: int
    mtu: int
    has_ethernet_header: bool


@dataclass(frozen=True)
class Device:
    """An interface's place among the others."""

    name: str
    kind: str  # "veth", "bridge" and so on; empty for hardware
    mac: bytes
    master: int | None  # the bridge, bond or the like that takes its traffic
    parent: int | None  # the device that a VLAN or the like sits on
    programs: dict[str, int]  # the id of each XDP program, by mode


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


def all_devices() -> dict[int, Device]:
    """By index. It needs no privileges."""
    return {index: _device(link) for index, link in netlink.links().items()}


def present(names: Collection[str]) -> list[Interface]:
    """Those of them that exist."""
    return [find_interface(name) for _, name in socket.if_nameindex() if name in names]


def own_macs(interfaces: Sequence[Interface]) -> list[bytes]:
    """Those of the interfaces, and of the bridges and bonds that they belong to."""
    devices = all_devices()
    own = [devices[interface.index] for interface in interfaces if interface.index in devices]
    for device in own:
        own += [devices[device.master]] if device.master else []
    return list(dict.fromkeys(device.mac for device in own))


def _device(link: dict[int, bytes]) -> Device:
    info, xdp = (netlink.attributes(link.get(part, b"")) for part in (_INFO, _XDP))
    kind = _text(info.get(_KIND, b""))
    is_member = _MASTER in link and _text(info.get(_MEMBER_KIND, b"")) != "vrf"
    is_stacked = kind in _STACKED_KINDS and _PARENT in link and _PARENT_NAMESPACE not in link
    return Device(
        name=_text(link[_NAME]),
        kind=kind,
        mac=link.get(_ADDRESS, b"")[:6],
        master=netlink.number(link[_MASTER]) if is_member else None,
        parent=netlink.number(link[_PARENT]) if is_stacked else None,
        programs={m: netlink.number(xdp[part]) for m, part in _XDP_PROGRAMS.items() if part in xdp},
    )


def _text(value: bytes) -> str:
    return value.rstrip(b"\0").decode(errors="surrogateescape")
