"""What an interface's driver says that it can do with XDP."""

import struct
from collections.abc import Collection
from enum import IntFlag

from xdpp.runtime.linux import ethtool, netlink
from xdpp.runtime.linux.interfaces import Interface, all_devices
from xdpp.runtime.linux.topology import Devices, lowest

_GET_DEVICE, _INDEX, _XDP_FEATURES = 1, 1, 3
_KEEP_THEIR_LINK = ("virtio_net",)  # as tests/drivers shows

# Some kernels take no note of GRO that was turned on while the link was down.
PEER_GRO = "run `ethtool -K PEER gro on` while it is up, after `gro off` if it was on before"


class Features(IntFlag):
    """Of `enum netdev_xdp_act`."""

    BASIC = 1
    REDIRECTS = 2
    TRANSMITS = 4
    MULTI_BUFFER = 32


def driver_features(interface: Interface) -> Features | None:
    """None before Linux 6.3."""
    question = netlink.attribute(_INDEX, struct.pack("=I", interface.index))
    try:
        answer = netlink.ask_family("netdev", _GET_DEVICE, question)
    except FileNotFoundError:
        return None
    return Features(netlink.number(answer[_XDP_FEATURES]))


def resetting(devices: Devices, index: int) -> list[str]:
    """The NICs whose link may go down when the device gains or loses native XDP."""
    nics = (devices[each] for each in lowest(devices, index))
    names = (nic.name for nic in nics if nic.is_up and not nic.kind and nic.name != "lo")
    return [name for name in names if ethtool.driver_name(name) not in _KEEP_THEIR_LINK]


def reset_by_detach(names: Collection[str]) -> list[str]:
    devices = all_devices()
    native = (n for n, each in devices.items() if each.name in names and "native" in each.programs)
    return [nic for index in native for nic in resetting(devices, index)]
