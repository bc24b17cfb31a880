"""Whether an interface can send on the frames that an XDP program gives it."""

import struct
from collections.abc import Sequence

from xdpp.runtime import netlink
from xdpp.runtime.drivers import Features, driver_features
from xdpp.runtime.forwarding.host import UnfitHost
from xdpp.runtime.interfaces import Interface

_GET_LINK, _LINK_INFO, _KIND, _UP, _LOOPBACK = 18, 18, 1, 1, 8
_KINDS_WITH_XDP = ("", "veth", "tun", "bond")  # hardware has no kind

_TRY_GENERIC = "use `--mode generic`, which is slower but works with any driver"


def check_drivers(devices: Sequence[Interface], tried: Sequence[Interface]) -> None:
    """`tried` are the interfaces on which the program tries native mode. Raises UnfitHost."""
    native = [interface for interface in tried if _features(interface) & Features.BASIC]
    for interface in native:
        if not _features(interface) & Features.REDIRECTS:
            message = f"the driver of {interface.name} cannot steer or forward in native mode"
            raise UnfitHost(message, _TRY_GENERIC)
    for device in devices:
        flags, kind = _link(device)
        failure = f"{device.name} cannot transmit XDP frames"
        if not flags & _UP:
            raise UnfitHost(f"{failure}: it is down", f"run `ip link set {device.name} up`")
        if not native or _features(device) & Features.TRANSMITS:
            continue
        if kind == "veth":
            hint = f"run `ethtool -K PEER gro on`, or {_TRY_GENERIC}"
            raise UnfitHost(f"{failure}: its peer has neither GRO nor an XDP program", hint)
        if device in native and not kind:
            continue  # many drivers make their transmit rings only once they have a program
        hint = (
            f"some drivers can once they have a program, so name it with `--dev`; or {_TRY_GENERIC}"
        )
        driver = f"the {kind} driver" if kind else "its driver"
        raise UnfitHost(f"{failure}: {driver} does not take them", _TRY_GENERIC if kind else hint)


def _features(interface: Interface) -> Features:
    """Where no driver says, only the kinds that never can are known."""
    if (reported := driver_features(interface)) is not None:
        return reported
    flags, kind = _link(interface)
    may = kind in _KINDS_WITH_XDP and not flags & _LOOPBACK
    return Features.BASIC | Features.REDIRECTS | Features.TRANSMITS if may else Features(0)


def _link(interface: Interface) -> tuple[int, str]:
    """Its flags and its kind."""
    (answer,) = netlink.ask_routes(
        _GET_LINK, netlink.ACKNOWLEDGE, struct.pack("=4xi8x", interface.index)
    )
    info = netlink.attributes(netlink.attributes(answer[16:]).get(_LINK_INFO, b""))
    return struct.unpack_from("=8xI", answer)[0], info.get(_KIND, b"").rstrip(b"\0").decode()
