"""The devices on which the raw table sees an interface's traffic."""

import re
import struct

from xdpp.errors import XdppError
from xdpp.runtime import netlink
from xdpp.runtime.interfaces import Interface

_NAME, _PARENT, _MASTER, _INFO, _PARENT_NAMESPACE = 3, 5, 10, 18, 37
_KIND, _MEMBER_KIND = 1, 4
_STACKED_KINDS = ("vlan", "macvlan", "macvtap", "ipvlan")


def devices_of(interface: Interface, *, filters: bool) -> list[str]:
    """The interface, and the VLAN and similar devices on top of it."""
    links = netlink.links()
    own = links[interface.index]
    if _MASTER in own and _info(own, _MEMBER_KIND) != "vrf":
        index = _number(own[_MASTER])
        master = _text(links[index][_NAME])
        if filters:
            message = f"the raw table sees the traffic of {interface.name} as that of {master}"
            raise XdppError(message, f"apply the policy with `--dev {master}`")
        found = [index]  # for notrack
    else:
        found = [interface.index]
    for parent in found:
        found += (
            index
            for index, link in links.items()
            if _info(link, _KIND) in _STACKED_KINDS
            and _PARENT_NAMESPACE not in link
            and _number(link.get(_PARENT, b"")) == parent
        )
    devices = [_text(links[index][_NAME]) for index in found]
    for name in (interface.name, *devices):
        if not re.fullmatch(r"\w[\w.@=-]*", name, re.ASCII):
            hint = "rename it, with letters, digits, `.`, `_` and `-`"
            raise XdppError(f"iptables would misread the interface name `{name}`", hint)
    return devices


def _info(link: dict[int, bytes], part: int) -> str:
    return _text(netlink.attributes(link.get(_INFO, b"")).get(part, b""))


def _number(value: bytes) -> int:
    return int(struct.unpack("=I", value)[0]) if value else 0


def _text(value: bytes) -> str:
    return value.rstrip(b"\0").decode(errors="surrogateescape")
