"""Which devices a packet crosses on its way up to the stack. All go by index."""

from xdpp.runtime.linux.interfaces import Device

Devices = dict[int, Device]


def members(devices: Devices, master: int) -> list[int]:
    return [index for index, device in devices.items() if device.master == master]


def above(devices: Devices, start: int) -> list[int]:
    """The device itself, and every one that its traffic can reach."""
    found = [start]
    for current in found:
        master = devices[current].master
        uppers = (n for n, device in devices.items() if n == master or device.parent == current)
        found += [index for index in uppers if index not in found]
    return found


def tags_above(devices: Devices, start: int) -> list[tuple[int, int | None]]:
    """The same devices, each with the outer tag that its frames have on the first."""
    found: list[tuple[int, int | None]] = [(start, None)]
    for current, tag in found:
        for index, device in devices.items():
            if index == devices[current].master or device.parent == current:
                upper = index, device.vlan if tag is None else tag
                found += [upper] * (upper not in found)
    return found


def lowest(devices: Devices, start: int) -> list[int]:
    """Those through which its traffic comes in; the device itself if it sits on none."""
    parent = devices[start].parent
    lowers = [parent] if parent else members(devices, start)
    found = (index for lower in lowers for index in lowest(devices, lower))
    return list(dict.fromkeys(found)) or [start]


def top_master(devices: Devices, start: int) -> int:
    """The device that the stack sees its traffic on."""
    master = devices[start].master
    return top_master(devices, master) if master else start
