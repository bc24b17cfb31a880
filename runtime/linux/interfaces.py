"""Network interfaces, as this process's namespace sees them."""

import fcntl
import os
import socket
import struct
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from xdpp.common.errors import XdppError
from xdpp.runtime.linux import netlink

_GET_MTU, _GET_MAC = 0x8921, 0x8927
_ADDRESS, _NAME, _PARENT, _MASTER, _INFO, _PARENT_NAMESPACE, _XDP = 1, 3, 5, 10, 18, 37, 43
_GSO_SIZE, _IN_NAMESPACE, _GRO_SIZE = 41, 46, 58
_KIND, _DATA, _MEMBER_KIND = 1, 2, 4
_VLAN_ID, _TAP_HAS_OFFLOADS, _BRIDGE_FILTERS_VLANS = 1, 5, 7
_UP, _CARRIER = 1, 0x10000
_XDP_PROGRAMS = {"native": 5, "generic": 6, "offloaded": 7}
_ETHERNET, _LOOPBACK = 1, 772

STACKED_KINDS = ("vlan", "macvlan", "macvtap", "ipvlan", "ipvtap")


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
    is_up: bool = False
    peer: int | None = None  # of a veth, if it is in this namespace
    takes_unsegmented: bool = False  # a tap whose program may use offloads
    filters_vlans: bool = False  # a bridge
    largest_merged: int = 0  # packet that its GRO makes
    largest_unsegmented: int = 0  # packet that the stack gives it
    vlan: int | None = None  # of a VLAN device


def find_interface(name: str) -> Interface:
    try:
        index = socket.if_nametoindex(name)
        name = socket.if_indextoname(index)  # it may have been an alternative name
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as handle:
            request = struct.pack("40s", os.fsencode(name))
            (mtu,) = struct.unpack_from("16xi", fcntl.ioctl(handle, _GET_MTU, request))
            (kind,) = struct.unpack_from("16xH", fcntl.ioctl(handle, _GET_MAC, request))
    except (OSError, ValueError):
        known = ", ".join(each for _, each in socket.if_nameindex()[:20])
        raise XdppError(f"there is no interface `{name}`", f"this host has: {known}") from None
    return Interface(name, index, mtu, kind in (_ETHERNET, _LOOPBACK))


def find_interfaces(names: str | Sequence[str]) -> list[Interface]:
    found = [find_interface(name) for name in ([names] if isinstance(names, str) else names)]
    if not found:
        raise XdppError("no interface was named", "name one or more")
    return list(dict.fromkeys(found))


def all_devices() -> dict[int, Device]:
    """By index. It needs no privileges."""
    return {index: _device(*link) for index, link in netlink.links().items()}


def present(names: Collection[str]) -> list[Interface]:
    """Those of them that exist."""
    return [find_interface(name) for _, name in socket.if_nameindex() if name in names]


def has_carrier(index: int) -> bool:
    return bool(netlink.link(index)[0] & _CARRIER)


def far_segment_size(veth: str) -> int:
    """The `largest_unsegmented` of its peer in another namespace; zero without privileges."""
    with suppress(OSError, KeyError):
        _, own = netlink.link(socket.if_nametoindex(veth))
        there = netlink.attribute(_IN_NAMESPACE, own[_PARENT_NAMESPACE])
        return netlink.number(netlink.link(netlink.number(own[_PARENT]), there)[1][_GSO_SIZE])
    return 0


def _device(flags: int, link: dict[int, bytes]) -> Device:
    info, xdp = (netlink.attributes(link.get(part, b"")) for part in (_INFO, _XDP))
    kind = netlink.text(info.get(_KIND, b""))
    is_member = _MASTER in link and netlink.text(info.get(_MEMBER_KIND, b"")) != "vrf"
    linked = None if _PARENT_NAMESPACE in link else netlink.number(link.get(_PARENT, b"")) or None
    data = netlink.attributes(info.get(_DATA, b"")) if kind in ("tun", "bridge", "vlan") else {}
    return Device(
        name=netlink.text(link[_NAME]),
        kind=kind,
        mac=link.get(_ADDRESS, b"")[:6],
        master=netlink.number(link[_MASTER]) if is_member else None,
        parent=linked if kind in STACKED_KINDS else None,
        programs={m: netlink.number(xdp[part]) for m, part in _XDP_PROGRAMS.items() if part in xdp},
        is_up=bool(flags & _UP),
        peer=linked if kind == "veth" else None,
        takes_unsegmented=kind == "tun" and any(data.get(_TAP_HAS_OFFLOADS, b"")),
        filters_vlans=kind == "bridge" and any(data.get(_BRIDGE_FILTERS_VLANS, b"")),
        largest_merged=netlink.number(link.get(_GRO_SIZE, b"")),
        largest_unsegmented=netlink.number(link.get(_GSO_SIZE, b"")),
        vlan=netlink.number(data[_VLAN_ID]) if kind == "vlan" else None,
    )
