"""Whether an interface can send on the frames that an XDP program gives it."""

import socket
import struct
from collections.abc import Sequence

from xdpp.runtime import netlink
from xdpp.runtime.forwarding.host import UnfitHost, ask_routes
from xdpp.runtime.interfaces import Interface

_GENERIC_NETLINK, _CONTROL, _GET_FAMILY, _FAMILY_ID, _FAMILY_NAME = 16, 16, 3, 1, 2
_GET_DEVICE, _IFINDEX, _XDP_FEATURES = 1, 1, 3
_RUNS_XDP, _REDIRECTS, _TRANSMITS = 1, 2, 4
_GET_LINK, _LINK_INFO, _KIND, _UP, _LOOPBACK = 18, 18, 1, 1, 8
_KINDS_WITH_XDP = ("", "veth", "tun", "bond")  # hardware has no kind

_TRY_GENERIC = "use `--mode generic`, which is slower but works with any driver"


def has_native_xdp(interface: Interface) -> bool:
    return bool(_features(interface) & _RUNS_XDP)


def check_drivers(devices: Sequence[Interface], native: Sequence[Interface]) -> None:
    """`native` are the interfaces that will run the program in native mode. Raises UnfitHost."""
    for interface in native:
        if has_native_xdp(interface) and not _features(interface) & _REDIRECTS:
            message = f"the driver of {interface.name} cannot steer or forward in native mode"
            raise UnfitHost(message, _TRY_GENERIC)
    for device in devices:
        flags, kind = _link(device)
        failure = f"{device.name} cannot transmit XDP frames"
        if not flags & _UP:
            raise UnfitHost(f"{failure}: it is down", f"run `ip link set {device.name} up`")
        if not native or _features(device) & _TRANSMITS:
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


def _features(interface: Interface) -> int:
    """Before Linux 6.3 no driver says, so only the kinds that never can are known."""
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _GENERIC_NETLINK) as handle:

        def ask(family: int, command: int, key: int, value: bytes) -> dict[int, bytes]:
            request = struct.pack("BB2x", command, 1) + netlink.attribute(key, value)
            (answer,) = netlink.ask(handle, family, netlink.ACKNOWLEDGE, request)
            return netlink.attributes(answer[4:])

        try:
            found = ask(_CONTROL, _GET_FAMILY, _FAMILY_NAME, b"netdev\0")
        except FileNotFoundError:
            flags, kind = _link(interface)
            may = kind in _KINDS_WITH_XDP and not flags & _LOOPBACK
            return _RUNS_XDP | _REDIRECTS | _TRANSMITS if may else 0
        (family,) = struct.unpack("=H", found[_FAMILY_ID])
        found = ask(family, _GET_DEVICE, _IFINDEX, struct.pack("=I", interface.index))
    return int(struct.unpack("=Q", found[_XDP_FEATURES])[0])


def _link(interface: Interface) -> tuple[int, str]:
    """Its flags and its kind."""
    (answer,) = ask_routes(_GET_LINK, netlink.ACKNOWLEDGE, struct.pack("=4xi8x", interface.index))
    info = netlink.attributes(netlink.attributes(answer[16:]).get(_LINK_INFO, b""))
    return struct.unpack_from("=8xI", answer)[0], info.get(_KIND, b"").rstrip(b"\0").decode()
