"""The devices on which the raw table sees an interface's traffic."""

import re
from collections.abc import Iterator, Sequence

from xdpp.common.errors import XdppError
from xdpp.runtime.linux.interfaces import Interface, all_devices
from xdpp.runtime.linux.topology import Devices, above, top_master
from xdpp.runtime.state import history


def devices_of(interface: Interface, *, filters: bool) -> list[str]:
    """The interface, and the VLAN and similar devices on top of it."""
    devices = all_devices()
    if not filters:  # a member's notrack rules go on its master
        found = [index for index in above(devices, interface.index) if not devices[index].master]
    elif devices[interface.index].master:
        name = devices[top_master(devices, interface.index)].name
        message = f"the raw table sees the traffic of {interface.name} as that of {name}"
        raise XdppError(message, f"apply the policy with `--dev {name}`")
    else:
        found = _stacked_on(devices, interface.index)
    names = [devices[index].name for index in found]
    for name in (interface.name, *names):
        if not re.fullmatch(r"\w[\w.@=-]*", name, re.ASCII):
            hint = "rename it, with letters, digits, `.`, `_` and `-`"
            raise XdppError(f"iptables would misread the interface name `{name}`", hint)
    return names


def gaps(interface: Interface, named: Sequence[Interface]) -> Iterator[XdppError]:
    """Traffic that goes on to a bridge or bond with no policy.

    A hook on that master would meet its other members' packets too, so the operator must ask.
    """
    devices, names = all_devices(), [each.name for each in named]
    for index in _stacked_on(devices, interface.index):
        device, master = devices[index].name, devices[top_master(devices, index)].name
        if master not in (device, *names) and not history.read(master).current:
            message = f"the raw table sees what {interface.name} gets for {device} as traffic"
            every = " ".join(f"--dev {name}" for name in (*names, master))
            hint = f"apply the policy with `{every}`, or first give {master} one of its own"
            yield XdppError(f"{message} of {master}, which has no policy", hint)


def _stacked_on(devices: Devices, start: int) -> list[int]:
    found = [start]
    for parent in found:
        found += (index for index, device in devices.items() if device.parent == parent)
    return found
