"""The devices on which the raw table sees an interface's traffic."""

import re

from xdpp.errors import XdppError
from xdpp.runtime.interfaces import Interface, all_devices


def devices_of(interface: Interface, *, filters: bool) -> list[str]:
    """The interface, and the VLAN and similar devices on top of it."""
    devices = all_devices()
    master = devices[interface.index].master
    if master and filters:
        name = devices[master].name
        message = f"the raw table sees the traffic of {interface.name} as that of {name}"
        raise XdppError(message, f"apply the policy with `--dev {name}`")
    found = [master or interface.index]  # a member's notrack rules go on its master
    for parent in found:
        found += (index for index, device in devices.items() if device.parent == parent)
    names = [devices[index].name for index in found]
    for name in (interface.name, *names):
        if not re.fullmatch(r"\w[\w.@=-]*", name, re.ASCII):
            hint = "rename it, with letters, digits, `.`, `_` and `-`"
            raise XdppError(f"iptables would misread the interface name `{name}`", hint)
    return names
