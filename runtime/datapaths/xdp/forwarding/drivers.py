"""Whether an interface can send on the frames that an XDP program gives it."""

from collections.abc import Sequence

from xdpp.artifact.xdp import Targets
from xdpp.runtime.datapaths.xdp.forwarding.host import UnfitHost, check_forwarding
from xdpp.runtime.linux.drivers import PEER_GRO, Features, driver_features
from xdpp.runtime.linux.interfaces import Device, Interface, all_devices, find_interface
from xdpp.runtime.linux.topology import lowest, members

_KINDS_WITH_XDP = ("", "veth", "tun", "bond")  # hardware has no kind

_TRY_GENERIC = "use `--mode generic`, which is slower but works with any driver"


def check_drivers(devices: Sequence[Interface], tried: Sequence[Interface]) -> None:
    """`tried` are the interfaces on which the program tries native mode. Raises UnfitHost."""
    known = all_devices()
    native = [each for each in tried if _features(each, known[each.index]) & Features.BASIC]
    with_program = {index for each in native for index in lowest(known, each.index)}
    for interface in native:
        if not _features(interface, known[interface.index]) & Features.REDIRECTS:
            message = f"the driver of {interface.name} cannot steer or forward in native mode"
            raise UnfitHost(message, _TRY_GENERIC)
    for device in devices:
        link, nics = known[device.index], lowest(known, device.index)
        failure = f"{device.name} cannot transmit XDP frames"
        if not link.is_up:
            raise UnfitHost(f"{failure}: it is down", f"run `ip link set {device.name} up`")
        if not native or _features(device, link) & Features.TRANSMITS:
            continue
        is_hardware = link.kind in ("", "bond") and not any(known[nic].kind for nic in nics)
        if link.kind == "veth":
            hint = f"{PEER_GRO}; or {_TRY_GENERIC}"
            raise UnfitHost(f"{failure}: its peer has neither GRO nor an XDP program", hint)
        if is_hardware and with_program.issuperset(nics):
            continue  # many drivers make their transmit rings only once they have a program
        hint = (
            f"some drivers can once they have a program, so name it with `--dev`; or {_TRY_GENERIC}"
        )
        driver = "its driver" if is_hardware else f"the {link.kind} driver"
        message = f"{failure}: {driver} does not take them"
        raise UnfitHost(message, hint if is_hardware else _TRY_GENERIC)


def check_members(layout: Targets, native: Interface) -> None:
    """A bond's native program runs on its members, and the route lookup asks about those."""
    known = all_devices()
    for index in members(known, native.index):
        for pool in layout.pools:
            check_forwarding(find_interface(known[index].name), pool.family)


def _features(interface: Interface, device: Device) -> Features:
    """Where no driver says, only the kinds that never can are known."""
    if (reported := driver_features(interface)) is not None:
        return reported
    may = device.kind in _KINDS_WITH_XDP and device.name != "lo"
    return Features.BASIC | Features.REDIRECTS | Features.TRANSMITS if may else Features(0)
