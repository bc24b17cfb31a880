"""The MACs that a program sends SYN cookies for."""

from collections.abc import Collection

from xdpp.runtime.linux.bpf.handles import HASH, Map
from xdpp.runtime.linux.interfaces import all_devices

_LOCAL_KINDS = ("vlan", "macvlan")  # a macvtap's frames go to a guest


def own_macs(indexes: Collection[int]) -> list[bytes]:
    """Those of the interfaces, and then of each device above them that leads to this host."""
    devices = all_devices()
    found = [index for index in indexes if index in devices]
    above: dict[int | None, list[int]] = {}
    for index, device in devices.items():
        if device.kind in _LOCAL_KINDS:
            above.setdefault(device.parent, []).append(index)
    for index in found:
        found += above.get(index, [])
        found += [master] if (master := devices[index].master) else []
    return list(dict.fromkeys(devices[index].mac for index in found if devices[index].mac))


def mac_table(macs: Collection[bytes]) -> Map:
    table = Map.create(HASH, "xdpp_macs", 1, max(len(macs), 1), key_size=6)
    for mac in macs:
        table.put(mac, b"\1")
    return table
