"""What an interface's driver says that it can do with XDP."""

import struct
from enum import IntFlag

from xdpp.runtime import netlink
from xdpp.runtime.interfaces import Interface

_GET_DEVICE, _INDEX, _XDP_FEATURES = 1, 1, 3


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
