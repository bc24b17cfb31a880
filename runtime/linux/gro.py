"""Where merged packets come from."""

from collections.abc import Iterator
from typing import NamedTuple

from xdpp.runtime.linux import ethtool
from xdpp.runtime.linux.interfaces import STACKED_KINDS, Device, far_segment_size
from xdpp.runtime.linux.topology import Devices, lowest

_TUNNELS = ("vxlan", "geneve", "gretap", "ip6gretap", "gre", "ip6gre", "ipip", "sit", "ip6tnl")
_MERGING = {"rx-gro": "gro", "rx-gro-hw": "rx-gro-hw", "rx-lro": "lro"}  # and `ethtool -K`'s name
_SEGMENTING = {"tx-tcp-segmentation", "tx-tcp6-segmentation", "tx-udp-segmentation"}
_LARGEST_PLAIN = 65536  # beyond it, BIG TCP is on


class Source(NamedTuple):
    cause: str
    remedy: str
    size: int = 0  # of the largest packet, where that is known
    is_doubtful: bool = False  # the interface's own far end, which cannot be seen from here


def sources(devices: Devices, index: int, *, is_generic: bool) -> list[Source]:
    """For generic XDP on the device, which stops its own GRO, or else for the raw table."""
    ends = lowest(devices, index)
    if any(devices[end].kind in (*_TUNNELS, "openvswitch") for end in ends):
        ends += [n for n, device in devices.items() if _may_carry_tunnels(devices, device)]
    found: list[Source] = []
    for end in dict.fromkeys(ends):
        device = devices[end]
        if not ((is_generic and end == index) or "generic" in device.programs):
            found += _merged_here(device)
        found += _unsegmented(devices, device, is_own=end == index)
    return found


def makes_jumbograms(source: Source) -> bool:
    """Most kernels give IPv6 BIG TCP a hop-by-hop header, behind which no length can be read.
    Nothing tells beforehand whether this one does."""
    return source.size > _LARGEST_PLAIN


def _may_carry_tunnels(devices: Devices, device: Device) -> bool:
    if device.kind == "veth":
        return not (device.master and devices[device.master].kind == "bridge")
    return not device.kind and device.name != "lo"


def _merged_here(device: Device) -> Iterator[Source]:
    if device.kind in ("bridge", "bond", "team", "dummy", *STACKED_KINDS) or device.name == "lo":
        return  # these have the setting, and never act on it
    active = ethtool.offloads(device.name)
    if settings := [f"{short} off" for name, short in _MERGING.items() if name in active]:
        remedy = f"`ethtool -K {device.name} {' '.join(settings)}`"
        yield Source(f"GRO merges packets on {device.name}", remedy, device.largest_merged)


def _unsegmented(devices: Devices, device: Device, *, is_own: bool) -> Iterator[Source]:
    name = device.name
    if device.kind in STACKED_KINDS:
        yield Source(f"the parent of {name}, in another namespace, may merge packets", "")
    elif device.takes_unsegmented:
        yield Source(f"the program behind {name} may leave packets unsegmented", "", 0, is_own)
    elif device.kind != "veth" or "native" in device.programs:  # that makes the peer segment
        return
    elif (peer := devices.get(device.peer or 0)) is None:
        cause = f"the veth peer of {name} may leave packets unsegmented"
        yield Source(cause, "", far_segment_size(name), is_own)
    elif _SEGMENTING & ethtool.offloads(peer.name):
        remedy = f"`ethtool -K {peer.name} tso off tx-udp-segmentation off`"
        yield Source(f"{peer.name} leaves packets unsegmented", remedy, peer.largest_unsegmented)
